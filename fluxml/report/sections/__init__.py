"""The sentences, tables and figures of each part of a report, from result tables."""
