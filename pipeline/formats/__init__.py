"""Instrument files: one module a format, chosen by content in `reading`."""
