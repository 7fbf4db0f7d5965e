"""The F-operator: fitting the nominal form and taking it off."""

from typing import TYPE_CHECKING

import numpy as np

from kernels.biweight import reweighted
from kernels.polynomial import fit_polynomial
from pipeline.scan import Heights, Scan
from pipeline.texture.settings import FormSettings

if TYPE_CHECKING:
    from kernels.quadric import Quadric


def fit_form(scan: Scan, form: FormSettings) -> Heights:
    """The form at every pixel, measured or not."""
    return fit_shape(scan, form)[0]


def fit_shape(scan: Scan, form: FormSettings) -> "tuple[Heights, Quadric | None]":
    """The same, with the sphere, cylinder or cone that it is, if there are enough pixels for one."""
    heights = scan.heights
    if form.shape == "none" or scan.is_empty:
        return np.zeros(heights.shape), None
    if form.shape != "plane":
        from kernels.quadric import FEWEST, fit_quadric  # SciPy's optimisers are slow to import

        if np.count_nonzero(~np.isnan(heights)) < FEWEST:
            return fit_polynomial(heights, 1), None
        quadric = fit_quadric(heights, scan.dx, scan.dy, form.shape, robust=form.robust)
        return quadric.heights, quadric
    if form.robust:
        return reweighted(heights, lambda weights: fit_polynomial(heights, form.degree, weights)), None
    return fit_polynomial(heights, form.degree), None
