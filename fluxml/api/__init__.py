"""The Python interface: paths or data frames in, data frames out."""
