"""Reading station files into tables, and writing tables for spreadsheets."""
