"""Finding spikes and filling them and the voids."""
