"""Statistical process control, as pure steps over an immutable state."""
