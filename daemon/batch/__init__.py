"""Many exports at once, without the daemon or its state."""
