"""Messages to the broker."""
