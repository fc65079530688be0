"""From files to a regular table, and from a table to splits and windows."""
