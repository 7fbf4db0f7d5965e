"""Arrays in, arrays out: Numba and FFT code that knows no files, units or configuration."""
