"""The text of a table: its encoding, separator, header and numbers."""
