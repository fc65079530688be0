"""Drawing functions. Each takes plain tables and returns a matplotlib figure."""
