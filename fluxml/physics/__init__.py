"""Physical formulas on plain arrays."""
