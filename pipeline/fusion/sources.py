"""A scan or a point cloud, as points and as a surface z(x, y)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import ConvexHull, KDTree, QhullError

from kernels.bsplines import FittedSpline, Floats, Lattice, least_squares
from pipeline.fusion import robust
from pipeline.scan import Scan, ScanError

FEWEST_POINTS = 20
MOST_CELLS = 48  # along a spline's longer side
_LARGEST_SMOOTHED = 20_000  # points; a denser cloud holds more detail than a spline would keep
_GAP = 3  # spacings from the nearest point, within which a cloud counts as measured


@dataclass(frozen=True, eq=False)
class Surface:
    """Both are NaN where nothing was measured."""

    heights: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]


def thinned(points: Floats, most: int) -> Floats:
    return (
        points if len(points) <= most else points[np.random.default_rng(0).choice(len(points), most, False)]
    )


def best_spline(points: Floats, sigma: Floats, frame: Floats, cells: int | None = None) -> FittedSpline:
    """With `cells` along the longer side, or as many as generalised cross-validation prefers."""
    best: tuple[float, FittedSpline] | None = None
    worse = 0
    for count in [cells] if cells else (1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 26, 34, MOST_CELLS):
        lattice = Lattice.over(frame, count)
        if best and (lattice.count > len(points) / 1.5 or worse == 3):
            break
        if lattice.count >= len(points):
            raise ScanError(
                f"{len(points)} points cannot fix {lattice.count} spline coefficients; lower --cells"
            )
        spline = least_squares(lattice, points[:, :2], points[:, 2], sigma)
        score = spline.chi_squared / (len(points) - lattice.count) ** 2
        best, worse = ((score, spline), 0) if best is None or score < best[0] else (best, worse + 1)
    assert best
    return best[1]


class Source:
    """`noise` is the standard deviation that the user states, if any."""

    def __init__(self, data: Scan | Floats, name: str, noise: float | None = None) -> None:
        self.name, self.stated_noise = name, noise
        self.scan = data if isinstance(data, Scan) else None
        if isinstance(data, Scan):
            rows, columns = np.nonzero(~np.isnan(data.heights))
            self.origin, self.pitch = np.array(data.header.origin or (0.0, 0.0)), np.array([data.dx, data.dy])
            xy = self.origin + self.pitch * np.column_stack([columns, rows])
            self.points = np.column_stack([xy, data.heights[rows, columns]])
        else:
            self.points = data
        if len(self.points) < FEWEST_POINTS:
            raise ScanError(f"{name} has {len(self.points)} points, and it takes at least {FEWEST_POINTS}")
        try:
            self.area = ConvexHull(thinned(self.points[:, :2], 20_000)).volume
        except QhullError as error:
            raise ScanError(f"the points of {name} lie on one line, which is no surface") from error
        if self.scan is None:
            self.pitch = np.full(2, np.sqrt(self.area / len(self.points)))
        self.spacing = float(np.sqrt(self.pitch.prod()))

    @cached_property
    def noise(self) -> float:
        if self.stated_noise:
            return self.stated_noise
        if self.scan:
            return robust.white_noise(self.scan.heights)
        middle = np.abs(self.points[:, :2] - np.median(self.points[:, :2], axis=0)).max(axis=1)
        patch = self.points[np.argsort(middle)[:_LARGEST_SMOOTHED]]
        spline = best_spline(patch, np.ones(len(patch)), patch[:, :2])
        free = len(patch) - spline.lattice.count
        return max(float(np.sqrt(spline.chi_squared / free)), robust.resolution(patch[:, 2]))

    @cached_property
    def surface(self) -> Surface:
        """Equation 18 for a small cloud. A scan or a dense cloud stands for itself, with all its detail."""
        if self.scan:
            heights = self._between_pixels(self.scan.heights)
        elif len(self.points) > _LARGEST_SMOOTHED:
            heights = self._near_points(LinearNDInterpolator(self.points[:, :2], self.points[:, 2]))
        else:
            spline = best_spline(self.points, np.full(len(self.points), self.noise), self.points[:, :2])
            return Surface(self._near_points(spline.at), self._near_points(spline.variance))
        return Surface(heights, lambda xy: np.full(len(xy), self.noise**2))

    def _between_pixels(self, heights: Floats) -> Callable[[Floats], Floats]:
        voids = np.isnan(heights)
        filled = heights[
            tuple(ndimage.distance_transform_edt(voids, return_distances=False, return_indices=True))
        ]
        rim = 6  # the slope goes on beyond the edge, or the spline would ring there
        coefficients = ndimage.spline_filter(np.pad(filled, rim, "reflect", reflect_type="odd"))

        def at(xy: Floats) -> Floats:
            pixels = ((xy - self.origin) / self.pitch).T[::-1]
            unseen = ndimage.map_coordinates(voids, pixels, order=0, mode="grid-constant", cval=True)
            z = ndimage.map_coordinates(coefficients, pixels + rim, prefilter=False, mode="mirror")
            return np.where(unseen, np.nan, z)

        return at

    def _near_points(self, model: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        xy = self.points[:, :2]
        tree, low, high = KDTree(xy), xy.min(axis=0) - self.pitch / 2, xy.max(axis=0) + self.pitch / 2

        def at(targets: Floats) -> Floats:
            near = np.isfinite(tree.query(targets, distance_upper_bound=_GAP * self.spacing)[0])
            near &= ((targets >= low) & (targets <= high)).all(axis=1)
            values = np.full(len(targets), np.nan)
            if near.any():
                values[near] = model(targets[near])
            return values

        return at
