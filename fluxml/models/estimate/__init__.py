"""Models that estimate a target from other variables up to the same time."""
