"""Finding files, unpacking them, and opening each kind as raw tables."""
