"""Studies: their files, the one runner, and the workflows built on it."""
