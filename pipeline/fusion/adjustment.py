"""Each tile's position and plane, by least squares over all the overlaps of a mosaic."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kernels.threads import side_by_side
from pipeline.fusion import robust
from pipeline.fusion.layout import Positions
from pipeline.fusion.matching import Match
from pipeline.fusion.offsets import overlap
from pipeline.scan import Heights, ScanError

Pair = tuple[int, int]

_PLANE_SAMPLE = 100_000  # pixels of an overlap; errors of tilt add up across a mosaic


def solve_positions(matches: dict[Pair, Match], nominal: Positions, names: Sequence[str]) -> Positions:
    """Weighted least squares, in which an overlap counts only along the directions that it fixes."""
    count = len(nominal)
    normal, pull = np.zeros((count, 2, count, 2)), np.zeros((count, 2))
    weights = {pair: np.linalg.inv(found.doubt + 0.005**2 * np.eye(2)) for pair, found in matches.items()}
    for (a, b), found in matches.items():
        for i, sign in ((a, -1), (b, 1)):
            pull[i] += sign * weights[a, b] @ (found.offset - nominal[b] + nominal[a])
            normal[i, :, b] += sign * weights[a, b]
            normal[i, :, a] -= sign * weights[a, b]
    positions = nominal.copy()
    positions[1:] += np.linalg.solve(normal.reshape(2 * count, -1)[2:, 2:], pull[1:].ravel()).reshape(-1, 2)
    for (a, b), found in matches.items():
        miss = positions[b] - positions[a] - found.offset
        if miss @ np.linalg.solve(9 * found.doubt + np.eye(2), miss) > 1:
            raise ScanError(
                f"the overlaps contradict each other: {names[a]} and {names[b]} match {np.hypot(*miss):.1f}"
                " pixels from where the other tiles put them. On a periodic surface, lower `search` to under"
                " half the period"
            )
    whole = np.rint(positions)
    return np.where(np.abs(positions - whole) < 0.005, whole, positions)


def solve_planes(
    tiles: Sequence[Heights], corners: NDArray, pairs: Sequence[Pair]
) -> tuple[Heights, Heights]:
    """Equation 2: each tile's piston and tilts, and their covariance for noise of unit variance."""
    count = len(tiles)
    normal, pull = np.zeros((count, 3, count, 3)), np.zeros((count, 3))
    shares = side_by_side(
        [partial(_equations, tiles[a], tiles[b], corners[b] - corners[a]) for a, b in pairs]
    )
    for pair, (own_normal, own_pull) in zip(pairs, shares, strict=True):
        normal[np.ix_(pair, range(3), pair, range(3))] += own_normal.reshape(2, 3, 2, 3)
        pull[list(pair)] += own_pull.reshape(2, 3)
    inverse = np.zeros((3 * count, 3 * count))
    inverse[3:, 3:] = np.linalg.inv(normal.reshape(inverse.shape)[3:, 3:])
    blocks = inverse.reshape(normal.shape)[range(count), :, range(count)]
    return (inverse @ pull.ravel()).reshape(count, 3), 2 * blocks


def _equations(a: Heights, b: Heights, offset: NDArray) -> tuple[Heights, Heights]:
    """The normal equations that one overlap gives for the planes of both its tiles."""
    in_a, in_b = overlap(a.shape, b.shape, offset)
    difference = a[in_a] - b[in_b]
    level = robust.levelled(difference)
    rows, columns = robust.measured_sample(difference, _PLANE_SAMPLE)
    fence = robust.FENCE * max(robust.spread(level), robust.resolution(difference))
    kept = np.abs(level[rows, columns]) <= fence
    rows, columns = rows[kept], columns[kept]
    of_a, of_b = (robust.plane_terms(columns + each[1].start, rows + each[0].start) for each in (in_a, in_b))
    terms = np.hstack([-of_a, of_b])
    return terms.T @ terms, terms.T @ difference[rows, columns]
