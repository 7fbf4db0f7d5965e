"""Overlapping tiles become one map (Wang et al., equations 1 and 2)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from kernels.alignment import blend
from kernels.threads import side_by_side
from pipeline.formats.request import MAX_PIXELS
from pipeline.fusion import robust
from pipeline.fusion.adjustment import Pair, solve_planes, solve_positions
from pipeline.fusion.discards import Discards
from pipeline.fusion.disputes import outliers
from pipeline.fusion.inputs import Fused, Roll, naming
from pipeline.fusion.layout import Positions, nominal_positions
from pipeline.fusion.matching import Match, check_residual, match
from pipeline.fusion.offsets import MIN_SHARED, Window, onto_pixels, overlap
from pipeline.fusion.settings import StitchSettings
from pipeline.scan import Heights, Scan, ScanError

Found = TypeVar("Found")
Track = Callable[[Sequence, str], Iterable]  # hands the items back, and may show how far the work is

_NARROWEST = 4  # pixels across an overlap that can hold a tilt
_TOGETHER = 4  # overlaps or tiles that are worked on side by side; each takes memory
_SAME_TILE = 0.9  # of a tile's area


@dataclass(frozen=True, eq=False)
class Seam:
    tiles: Pair
    match: Match | None  # None where only corners meet
    pixels: int
    residual: float  # RMS difference after the global solve, without outliers
    rejected: int


@dataclass(frozen=True, eq=False)
class Mosaic(Fused):
    source: str  # of the nominal positions
    positions: Positions  # in the mosaic
    corrections: Positions  # found less nominal
    seams: tuple[Seam, ...]
    covered: Window  # without the ragged margin that position errors leave


def stitch(
    scans: Sequence[Scan],
    names: Sequence[str],
    settings: StitchSettings,
    track: Track = lambda items, _: items,
    *,
    max_pixels: int = MAX_PIXELS,
) -> Mosaic:
    """In the first tile's frame."""
    if len(scans) < 2:
        raise ScanError("it takes at least two tiles")
    roll = Roll()
    for scan, name in zip(scans, names, strict=True):
        roll.admit(scan, name)
    nominal, source = nominal_positions(scans, names, settings)
    nominal = np.rint(nominal - nominal[0]) if settings.search else np.round(nominal - nominal[0], 2)
    tiles = [scan.heights for scan in scans]
    neighbours = _neighbours(tiles, nominal, names)
    rows, columns = _shape_of(tiles, nominal)
    if rows * columns > max_pixels:
        raise ScanError(
            f"the mosaic would have {rows} x {columns} pixels, over the limit of {max_pixels:,}; "
            "check the positions, or raise `worker.max_megapixels`"
        )

    def matched(a: int, b: int) -> Match:
        with naming(names[a], names[b]):
            return match(tiles[a], tiles[b], nominal[b] - nominal[a], settings)

    def together(works: Sequence[Callable[[], Found]], stage: str) -> list[Found]:
        firsts = track(range(0, len(works), _TOGETHER), stage)
        return [found for first in firsts for found in side_by_side(works[first : first + _TOGETHER])]

    matching = [partial(matched, *pair) for pair in neighbours]
    matches = dict(zip(neighbours, together(matching, "Registering"), strict=True))
    positions = solve_positions(matches, nominal, names)
    tiles = together(
        [partial(onto_pixels, *each) for each in zip(tiles, positions, strict=True)], "Resampling"
    )
    corners = np.rint(positions).astype(int)
    shift = corners.min(axis=0)
    corners -= shift

    shared = _shared_pixels(tiles, corners)
    _require_joined(list(shared), names)
    planes, covariances = solve_planes(tiles, corners, list(shared))
    tilt = robust.plane_of(tiles[0])
    for i, corner in enumerate(corners):  # level, so that the surroundings of a dispute can be judged
        tiles[i] = tiles[i] + robust.plane_on(tiles[i].shape, planes[i] - _moved(tilt, corner - corners[0]))
    seams, discarded = [], []
    for a, b in track(list(shared), "Comparing"):
        found = matches.get((a, b))
        play = min(settings.search, 10) if found and not found.located else 1
        residual, rejected, left_out = _reconcile(tiles[a], tiles[b], corners[b] - corners[a], max(play, 1))
        discarded.append((np.maximum(corners[a], corners[b]), left_out))
        with naming(names[a], names[b]):
            check_residual(residual, settings)
        seams.append(Seam((a, b), found, shared[a, b], residual, rejected))

    heights, uncertainty = _blend(tiles, corners, covariances, _moved(tilt, -corners[0]))
    uncertainty *= np.sqrt(np.average([s.residual**2 for s in seams], weights=[s.pixels for s in seams]) / 2)
    first = scans[0]
    x, y = first.header.origin or (0.0, 0.0)
    origin = float(x + shift[1] * first.dx), float(y + shift[0] * first.dy)
    scan = replace(first, heights=heights, header=replace(first.header, origin=origin))
    covered = _covered(tiles, corners, 2 * settings.search)
    discards = _gathered(discarded, heights, _moved(tilt, -corners[0]))
    placed = positions - shift, positions - nominal
    return Mosaic(scan, uncertainty, source, *placed, tuple(seams), covered, discards=discards)


def _moved(plane: Heights, by: NDArray) -> Heights:
    """The same plane, for a map that starts this many rows and columns further on."""
    return np.array([plane[0] + plane[1] * by[1] + plane[2] * by[0], plane[1], plane[2]])


def _shape_of(tiles: Sequence[Heights], positions: NDArray) -> tuple[int, int]:
    rows, columns = (positions + [tile.shape for tile in tiles]).max(axis=0) - positions.min(axis=0)
    return int(rows), int(columns)


def _shared_pixels(tiles: Sequence[Heights], positions: NDArray) -> dict[Pair, int]:
    """For each pair with enough of them, the pixels that both measured."""
    shared = {}
    ends = positions + [tile.shape for tile in tiles]
    across = (np.minimum(ends, ends[:, None]) - np.maximum(positions, positions[:, None])).min(axis=2)
    for a, b in combinations(range(len(tiles)), 2):
        if across[a, b] < _NARROWEST:
            continue
        in_a, in_b = overlap(tiles[a].shape, tiles[b].shape, positions[b] - positions[a])
        both = ~np.isnan(tiles[a][in_a] + tiles[b][in_b])
        if both.sum() >= MIN_SHARED and min(both.any(axis=0).sum(), both.any(axis=1).sum()) >= _NARROWEST:
            shared[a, b] = int(both.sum())
    return shared


def _neighbours(tiles: Sequence[Heights], nominal: Positions, names: Sequence[str]) -> list[Pair]:
    """The pairs to register. Those that only share a corner are left out if the rest hold together."""
    shared = _shared_pixels(tiles, nominal)
    sides = []
    for a, b in shared:
        extent = np.array(tiles[a][overlap(tiles[a].shape, tiles[b].shape, nominal[b] - nominal[a])[0]].shape)
        if extent.prod() > _SAME_TILE * max(tiles[a].size, tiles[b].size):
            raise ScanError(f"{names[a]} and {names[b]} are the same tile, so another is missing")
        if (2 * extent > np.minimum(tiles[a].shape, tiles[b].shape)).any():
            sides.append((a, b))
    _require_joined(list(shared), names)
    return list(shared) if _apart(sides, len(tiles)).size else sides


def _apart(pairs: Sequence[Pair], count: int) -> NDArray[np.intp]:
    links = np.zeros((count, count), bool)
    for pair in pairs:
        links[pair] = True
    return np.flatnonzero(connected_components(links, directed=False)[1])


def _require_joined(pairs: Sequence[Pair], names: Sequence[str]) -> None:
    if (apart := _apart(pairs, len(names))).size:
        raise ScanError(
            f"{names[apart[0]]} does not overlap {names[0]} or the tiles joined to it by at least"
            f" {_NARROWEST} measured pixels across; check the positions and `overlap`"
        )


def _reconcile(a: Heights, b: Heights, offset: NDArray, play: int) -> tuple[float, int, Heights]:
    """Voids the outliers of an overlap in place. Gives its RMS residual, their number and their heights."""
    in_a, in_b = overlap(a.shape, b.shape, offset)
    stack = np.array([a[in_a], b[in_b]])
    difference = stack[0] - stack[1]
    if np.isnan(difference).all():
        return 0.0, 0, difference
    residual = float(np.hypot(robust.spread(difference), robust.middle(difference)))
    found = outliers(stack, np.full(2, residual / np.sqrt(2)), play=play)
    a[in_a][found.rejected[0]] = b[in_b][found.rejected[1]] = np.nan
    return residual, int(np.count_nonzero(found.rejected)), found.discarded


def _gathered(discarded: Iterable[tuple[NDArray, Heights]], heights: Heights, tilt: Heights) -> Discards:
    """What the level overlaps at these corners discarded, as one map in the frame of `heights`."""
    furthest = np.full(heights.shape, np.nan)
    for corner, level in discarded:
        window = overlap(heights.shape, level.shape, corner)[0]
        tilted, kept = level + robust.plane_on(level.shape, _moved(tilt, corner)), heights[window]
        nearer = np.isnan(level) | (np.abs(tilted - kept) < np.abs(furthest[window] - kept))
        np.copyto(furthest[window], tilted, where=~nearer)
    return Discards(furthest, np.broadcast_to(True, heights.shape))


def _blend(
    tiles: Sequence[Heights], corners: NDArray, covariances: Heights, tilt: Heights
) -> tuple[Heights, Heights]:
    """The mean, and its uncertainty for unit noise. A tile fades towards its edges, so seams have no step."""
    shape = _shape_of(tiles, corners)
    total, weight, variance = sums = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for tile, corner, covariance in zip(tiles, corners, covariances, strict=True):
        blend(np.ascontiguousarray(tile), corner.copy(), _moved(tilt, corner), covariance.copy(), sums)
    weight[weight == 0] = np.nan
    total /= weight
    np.sqrt(variance, out=variance)
    variance /= weight
    return total, variance


def _covered(tiles: Sequence[Heights], corners: NDArray, ragged: int) -> Window:
    shapes = np.array([tile.shape for tile in tiles])
    near = np.minimum(ragged, shapes.min(axis=0) // 8)
    ends = corners + shapes
    first = np.where(corners <= near, corners, 0).max(axis=0)
    last = np.where(ends >= ends.max(axis=0) - near, ends, ends.max(axis=0)).min(axis=0)
    return slice(first[0], last[0]), slice(first[1], last[1])
