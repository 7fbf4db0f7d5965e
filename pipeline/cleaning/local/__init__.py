"""The default cleaning: a Gaussian process that is conditioned on the pixels around each doubtful one."""
