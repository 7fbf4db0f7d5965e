"""The method of Maculotti et al., section 2.1: ordinary kriging of every pixel from a subsample."""
