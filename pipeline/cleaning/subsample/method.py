"""Steps 5 to 7: outliers of the residuals are spikes, and they and the voids take their predicted heights."""

import math

import numpy as np

from kernels.threads import Meanwhile
from pipeline.cleaning.outliers import outliers
from pipeline.cleaning.record import Cleaned, untouched, voids_of
from pipeline.cleaning.settings import CleaningSettings
from pipeline.cleaning.subsample.posterior import deviation_at, predict
from pipeline.cleaning.subsample.sample import draw
from pipeline.cleaning.subsample.selection import choose_kernel
from pipeline.cleaning.wide_voids import out_of_reach
from pipeline.scan import Mask, Scan

_FURTHEST = 32  # pixels: a long kernel describes form, and must not invent a part where the field is dark


def clean_subsample(
    scan: Scan, settings: CleaningSettings, *, inside: Mask | None = None, deviation: bool = False
) -> Cleaned:
    missing = np.isnan(scan.heights)
    if missing.all():
        return untouched(scan, inside)
    unchanged = Meanwhile(scan.heights.copy)
    sample = draw(scan, settings.training)
    kernel = choose_kernel(scan.heights, sample, settings.kernel)
    posterior = predict(sample, kernel)
    # Where the correlation with every measured pixel is below 1/e, a fill would be little but the mean.
    x, y = kernel.reach(1 / math.e)
    rows, columns = (min(math.ceil(pixels), _FURTHEST) for pixels in (y / scan.dy, x / scan.dx))
    voids, heights = voids_of(missing, inside), unchanged.result()

    def repair(pixels: Mask) -> Mask:
        flat = np.flatnonzero(pixels)
        heights.put(flat, posterior.mean.take(flat))
        return pixels

    # No pixel is both a void and a spike, so the two threads never write the same height.
    within_reach = Meanwhile(lambda: repair(voids & ~out_of_reach(missing, rows, columns)))
    spikes = repair(outliers(scan.heights - posterior.mean, floor=sample.rounding))
    filled = spikes | within_reach.result()
    deviations = None
    if deviation:
        deviations = np.full(filled.shape, np.nan)
        deviations[filled] = deviation_at(np.flatnonzero(filled), sample, kernel, posterior)
    return Cleaned(heights, voids, spikes, kernel.family, deviations)
