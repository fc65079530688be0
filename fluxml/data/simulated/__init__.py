"""Seeded, simulated examples. Each module's `simulate()` gives a frame with a file's columns."""
