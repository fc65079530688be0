"""Fairly compared, tracked and servable models of environmental station data."""

__version__ = "0.3.0"
