"""The F-operator: fitting the nominal form and taking it off."""

import numpy as np

from kernels.biweight import reweighted
from kernels.polynomial import fit_polynomial
from pipeline.scan import Heights, Scan
from pipeline.texture.settings import FormSettings


def fit_form(scan: Scan, form: FormSettings) -> Heights:
    """The form at every pixel, measured or not."""
    heights = scan.heights
    if form.shape == "none" or all(np.isnan(row).all() for row in heights):
        return np.zeros(heights.shape)
    if form.shape != "plane":
        from kernels.quadric import fit_quadric  # SciPy's optimisers are slow to import

        return fit_quadric(heights, scan.dx, scan.dy, cylinder=form.shape == "cylinder", robust=form.robust)
    if form.robust:
        return reweighted(heights, lambda weights: fit_polynomial(heights, form.degree, weights))
    return fit_polynomial(heights, form.degree)
