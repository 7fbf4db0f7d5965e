"""The station's own health: whatever stops the work must show."""
