"""Stations, readers, channels, readings and their five-minute sums."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "stations",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("token_hash", Text, nullable=False, unique=True),
        Column("utc_offset", Double, nullable=False),
        Column("simulated", Boolean, nullable=False),
        Column("last_heard", BigInteger),
    )
    op.create_table(
        "readers",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("token_hash", Text, nullable=False, unique=True),
    )
    op.create_table(
        "channels",
        Column("id", Integer, primary_key=True),
        Column("station_id", Integer, ForeignKey("stations.id"), nullable=False, index=True),
        Column("variable", Text, nullable=False),
    )
    op.create_table(
        "readings",
        Column("channel_id", Integer, primary_key=True),
        Column("block", Integer, primary_key=True),
        Column("time", BigInteger, primary_key=True),
        Column("value", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "blocks",
        Column("channel_id", Integer, primary_key=True),
        Column("block", Integer, primary_key=True),
        Column("count", Integer, nullable=False),
        Column("total", Double, nullable=False),
        Column("sines", Double, nullable=False),
        Column("cosines", Double, nullable=False),
        sqlite_with_rowid=False,
    )
