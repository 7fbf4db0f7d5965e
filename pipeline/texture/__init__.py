"""Regions, form removal, filters and the texture parameters of ISO 25178-2."""
