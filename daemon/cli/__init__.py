"""The `surfwatch` command."""
