"""The time of each row, and the step between rows."""
