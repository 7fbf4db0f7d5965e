"""One scan to one result, and the SPC steps. No network, database or clock."""

__version__ = "0.1.0"
