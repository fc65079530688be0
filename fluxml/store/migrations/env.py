"""Alembic runs this file, on the connection that `open_store` hands it."""

from alembic import context

from fluxml.store.database import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
