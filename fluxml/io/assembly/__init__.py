"""Putting raw tables together into one table of series on a regular grid."""
