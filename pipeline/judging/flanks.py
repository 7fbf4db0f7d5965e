"""Which voids a steep flank explains."""

import math
from functools import lru_cache

import numpy as np

from kernels.arrays import Array
from kernels.chords import DIRECTIONS, Chords, chords
from kernels.groups import Flags, Groups, Indices
from pipeline.measurements.subject import Maps
from pipeline.scan import Heights

# Fringes wash out where the height changes by a quarter of a wavelength within one pixel, whatever the
# objective. At half of that, for green light, they still have most of their contrast.
_GENTLE = 570e-9 / 8
_ALIKE = 1.2  # slopes within this factor are one slope: noise and the 45 degrees between chords blur them so
_LIKELY = 0.01  # the least chance that the slope alone darkens as many pixels in a row as the void is wide
_SAMPLE = 20_000  # measured pixels, about, from which the scan's slopes are taken
_REACH = 2  # pixels to each side over which those are taken, as the chord of a narrow void does


def on_flanks(maps: Maps, form: Heights, gaps: Groups, rims: Chords) -> Flags:
    """For each pixel of these gaps, whether it is dark because it is steep.

    The rim must rise across it at a slope at which this scan is often dark, and the more often the wider
    the void is. A dark pit on a flank fails that, since the rest of the flank was measured. So does
    one across a wall that was measured: light that returns from a steeper slope returns from this one.
    One that widens the dark line along a wall fails because it halves the slope across that line.
    """
    rise = rims.rise
    steep = rise >= np.maximum(_GENTLE, gaps.spread(gaps.each(np.add, rise) / gaps.sizes) / 2)
    if not steep.any():
        return steep
    measured, weight = _measured_rises(maps, form)
    asked = np.flatnonzero(steep)
    asked = asked[np.argsort(rise[asked])]  # a search in order is several times as fast
    least, voids = rise[asked] / _ALIKE, _void_rises(maps, form, gaps, rise)
    dark = voids.searchsorted(rise[asked] * _ALIKE) - voids.searchsorted(least)
    lit = len(measured) - measured.searchsorted(least)
    in_a_row = rims.depth[asked] / math.sqrt(maps.after.dx * maps.after.dy)
    steep[asked] = (dark / np.maximum(dark + weight * lit, 1)) ** in_a_row >= _LIKELY
    return steep


def _void_rises(maps: Maps, form: Heights, gaps: Groups, rise: Array) -> Array:
    """Sorted, of every void pixel. `rise` is known for these gaps."""
    scan, voids, every = maps.after, maps.voids.flatten(), maps.gaps
    known = rise[voids[gaps.pixels]]
    voids[gaps.pixels] = False
    others = every.select(every.each(np.logical_or, voids[every.pixels])).pixels
    rest = chords(others, maps.repaired, scan.heights, form, scan.dx, scan.dy).rise[voids[others]]
    return np.sort(np.append(known, rest))


def _measured_rises(maps: Maps, form: Heights) -> tuple[Array, float]:
    """A sorted sample, and how many pixels each of it stands for."""
    (rows, columns), gaps = maps.voids.shape, maps.repaired.ravel()
    pixels = _drawn(rows * columns)
    row, column = np.divmod(pixels[~gaps[pixels]], columns)
    reach = _REACH * np.array([-1, 0, 1])[:, None]
    rows_at, columns_at = (row + reach).clip(0, rows - 1) * columns, (column + reach).clip(0, columns - 1)

    def height(down: int, across: int) -> Array:
        at = rows_at[1 + down] + columns_at[1 + across]
        return np.where(gaps.take(at), np.nan, maps.after.heights.take(at) + form.take(at))

    rises = np.fmax.reduce([np.abs(height(i, j) - height(-i, -j)) / math.hypot(i, j) for i, j in DIRECTIONS])
    return np.sort(rises[~np.isnan(rises)]) / (2 * _REACH), rows * columns / len(pixels)


@lru_cache(maxsize=8)
def _drawn(count: int) -> Indices:
    """At random, as a grid could miss a lay."""
    if count <= _SAMPLE:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).integers(count, size=_SAMPLE))
