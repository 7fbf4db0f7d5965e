"""Suspects, training, spikes and fill, in that order."""

import numpy as np
from scipy import ndimage

from kernels.pieces import pieces
from kernels.rim_kriging import BORDER
from pipeline.cleaning.local.fitting import train
from pipeline.cleaning.local.model import Model
from pipeline.cleaning.local.sample import Sample, draw
from pipeline.cleaning.local.spikes import Screen, remove_spikes
from pipeline.cleaning.record import Cleaned, untouched, voids_of
from pipeline.cleaning.settings import CleaningSettings
from pipeline.cleaning.wide_voids import out_of_reach
from pipeline.scan import Heights, Mask, Scan, ScanError

DEEPEST = 20  # a void is filled if none of it is more rows and columns than this from a measured pixel

_SCAN = np.s_[BORDER:-BORDER, BORDER:-BORDER]


def clean_local(
    scan: Scan, settings: CleaningSettings, *, inside: Mask | None = None, deviation: bool = False
) -> Cleaned:
    missing = np.isnan(scan.heights)
    if missing.all():
        return untouched(scan, inside)
    sample, screen, known, model = _trained(scan, settings)
    gaps, explained = np.zeros(known.shape, bool), np.zeros(known.shape, bool)
    gaps.ravel()[screen.batwings.lines] = explained.ravel()[screen.batwings.explained] = True
    gaps.ravel()[remove_spikes(sample, known, screen, model)] = True
    others = screen.batwings.apart_from(gaps)
    gaps.ravel()[others], known.ravel()[others] = True, np.nan
    del sample, screen  # 16 bytes a pixel
    voids, spikes = voids_of(missing, inside), gaps[_SCAN].copy()
    gaps[_SCAN] |= voids & ~_too_wide(missing, voids)
    groups = pieces(gaps)
    filled = model.predict(known, groups, deviation=deviation, filling=True)
    known.ravel()[groups.pixels] = filled.mean
    heights, deviations = known[_SCAN].copy(), None
    if deviation:
        known.fill(np.nan)
        known.ravel()[groups.pixels] = filled.deviation
        deviations = known[_SCAN].copy()
    return Cleaned(heights, voids, spikes, model.family, deviations, explained[_SCAN])


def trained_model(scan: Scan, settings: CleaningSettings) -> Model:
    """The model with which `clean_local` cleans this scan."""
    if scan.is_empty:
        raise ScanError("no pixel was measured, so there is nothing to train on")
    return _trained(scan, settings)[-1]


def _trained(scan: Scan, settings: CleaningSettings) -> tuple[Sample, Screen, Heights, Model]:
    sample = draw(scan.heights, settings.training)
    screen, known = Screen.of(sample)
    return sample, screen, known, train(sample, known, scan.dx, scan.dy, settings.kernel)


def _too_wide(missing: Mask, voids: Mask) -> Mask:
    """Such a void stays empty as a whole: to fill its margin would be to extend the part beyond its edge."""
    if not out_of_reach(missing[::5, ::5], DEEPEST // 5 - 1, DEEPEST // 5 - 1).any():  # as on most scans
        return np.zeros_like(voids)
    middles = out_of_reach(missing, DEEPEST, DEEPEST) & voids
    if not middles.any():
        return middles
    labels, count = ndimage.label(voids)
    wide = np.zeros(count + 1, bool)
    wide[labels[middles]] = True
    return wide[labels]
