"""Statistics on plain arrays and frames."""

from fluxml.analysis.information import mic

__all__ = ["mic"]
