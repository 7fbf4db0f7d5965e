"""Suspects, training, spikes and fill, in that order."""

import numpy as np
from scipy import ndimage

from kernels.groups import pieces
from kernels.rim_kriging import BORDER
from pipeline.cleaning.local.fitting import train
from pipeline.cleaning.local.sample import draw
from pipeline.cleaning.local.spikes import Screen, remove_spikes
from pipeline.cleaning.record import Cleaned, untouched, voids_of
from pipeline.cleaning.settings import CleaningSettings
from pipeline.cleaning.wide_voids import out_of_reach
from pipeline.scan import Mask, Scan

DEEPEST = 20  # a void is filled if none of it is more rows and columns than this from a measured pixel

_SCAN = np.s_[BORDER:-BORDER, BORDER:-BORDER]


def clean_local(
    scan: Scan, settings: CleaningSettings, *, inside: Mask | None = None, deviation: bool = False
) -> Cleaned:
    missing = np.isnan(scan.heights)
    if missing.all():
        return untouched(scan, inside)
    sample = draw(scan.heights, settings.training)
    screen = Screen.of(sample)
    suspects = screen.suspects(sample.heights)
    known = sample.heights.copy()
    known.ravel()[suspects.pixels] = np.nan
    model = train(sample, known, scan.dx, scan.dy, settings.kernel)
    gaps = np.zeros(known.shape, bool)
    gaps.ravel()[remove_spikes(sample, known, screen, suspects, model)] = True
    voids, spikes = voids_of(scan, inside), gaps[_SCAN].copy()
    gaps[_SCAN] |= voids & ~_too_wide(missing, voids)
    groups = pieces(gaps)
    filled = model.predict(known, groups, deviation=deviation, bounded=True)
    known.ravel()[groups.pixels] = filled.mean
    deviations = None
    if deviation:
        deviations = np.full(known.shape, np.nan)
        deviations.ravel()[groups.pixels] = filled.deviation
        deviations = deviations[_SCAN].copy()
    return Cleaned(known[_SCAN].copy(), voids, spikes, model.family, deviations)


def _too_wide(missing: Mask, voids: Mask) -> Mask:
    """Such a void stays empty as a whole: to fill its margin would be to extend the part beyond its edge."""
    middles = out_of_reach(missing, DEEPEST, DEEPEST) & voids
    if not middles.any():
        return middles
    labels, count = ndimage.label(voids)
    wide = np.zeros(count + 1, bool)
    wide[labels[middles]] = True
    return wide[labels]
