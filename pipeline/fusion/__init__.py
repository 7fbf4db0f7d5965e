"""Several scans of one part become one measurement (Wang, Leach and Jiang, 2015)."""
