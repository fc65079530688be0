"""Search spaces, and the state of a sweep in Optuna."""
