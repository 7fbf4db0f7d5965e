"""Pixels that overshoot both sides of a step or a steep flank.

Such a pixel gathers light from two levels. Where their fringes are out of phase they cancel, and what is
left gives a height that belongs to neither.
"""

import numpy as np
from numba import njit

from kernels.arrays import Array, readable
from kernels.groups import Flags, Indices
from kernels.lean import lean
from kernels.threads import in_parallel

WAVELENGTH = 0.6e-6  # metres; the effective one of white or green light
MIXING = WAVELENGTH / 8  # two levels so far apart differ by a quarter of a fringe, and begin to cancel
WALL = 3  # steps lie between the sides of a pair; a wall rises by more than so many of the steps beside it
_COHERENCE = 2 * WAVELENGTH  # the fringes of levels farther apart do not overlap


def overshoots(heights: Array, step: int, rise: float, least: float, gap: float) -> Indices:
    """Single pixels and pairs that overshoot by over `least`, and by at most a wavelength.

    They are sought along profiles whose pixels are `step` apart in the flat array, and whose tilt is `rise`
    for each pixel. The two pixels on one side must be over `gap` higher than the two on the other.
    The outer three rows and columns must be NaN.
    """
    flat, likely = readable(heights).ravel(), np.zeros(heights.size, bool)
    in_parallel(_screen, len(flat) - 5 * step, 250_000, flat, step, rise, least, gap, likely)
    starts, found = np.flatnonzero(likely), np.zeros(heights.size, bool)
    in_parallel(_mark, len(starts), 20_000, starts, flat, step, rise, least, gap, found)
    return np.flatnonzero(found)


@lean(nogil=True)
def _screen(
    first: int, end: int, heights: Array, step: int, rise: float, least: float, gap: float, likely: Flags
) -> None:
    """The part of the test that runs on vectors: levels far enough apart, and a height beyond both."""
    befores, firsts = heights[first + step :], heights[first + 2 * step :]
    seconds, thirds, out = heights[first + 3 * step :], heights[first + 4 * step :], likely[first:end]
    for i in range(len(out)):
        b, p, q, r = befores[i] + rise, firsts[i], seconds[i] - rise, thirds[i] - 2 * rise
        single = (abs(q - b) >= gap) & ((p - b) * (p - q) > 0)
        pair = (abs(r - b) >= MIXING) & ((p - b) * (q - r) > 0)
        out[i] = (single | pair) & (abs(p - b) > least)


@lean(nogil=True)
def _mark(
    first: int,
    end: int,
    starts: Indices,
    heights: Array,
    step: int,
    rise: float,
    least: float,
    gap: float,
    found: Flags,
) -> None:
    for start in starts[first:end]:
        a, b, p = heights[start] + 2 * rise, heights[start + step] + rise, heights[start + 2 * step]
        q, r = heights[start + 3 * step] - rise, heights[start + 4 * step] - 2 * rise
        s = heights[start + 5 * step] - 3 * rise
        if _overshoots(a, b, p, p, q, r, least, gap):
            found[start + 2 * step] = True
        # One pixel can mix the light of a flank. Two need a wall.
        if _overshoots(a, b, p, q, r, s, least, MIXING + WALL * (abs(b - a) + abs(s - r))):
            found[start + 2 * step] = found[start + 3 * step] = True


@njit
def _overshoots(a: float, b: float, p: float, q: float, c: float, d: float, least: float, gap: float) -> bool:
    """Whether `p` and `q` do so between the levels `a`, `b` and `c`, `d`. The outer two may be missing."""
    if p < b:
        a, b, p, q, c, d = -a, -b, -p, -q, -c, -d
    if np.isnan(q + c):
        return False
    a, d = b if np.isnan(a) else a, c if np.isnan(d) else d
    if b < c:
        a, b, c, d = d, c, b, a
    # The optics round a real crest, so that it rises by less than the pixel before it did.
    sharp = min(p, q) - max(a, b) > least + max(b - a, 0.0)
    return sharp and max(p, q) - max(a, b) <= WAVELENGTH and gap < min(a, b) - max(c, d) <= _COHERENCE
