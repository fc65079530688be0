"""A network that fills any tower's gaps without being fitted to it."""
