"""The station feed's database: its schema, and everything that reads it."""
