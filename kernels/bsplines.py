"""Uniform bicubic B-spline surfaces through scattered points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]

_BASIS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6  # by power of t
_CHUNK = 20_000  # points whose 16 x 16 covariances are held at once
_STIFFNESS = 1e-6  # of an average coefficient's weight: it only decides those that no point does


@dataclass(frozen=True, eq=False)
class Lattice:
    low: Floats
    size: Floats
    cells: NDArray[np.int_]

    @classmethod
    def over(cls, xy: Floats, cells: int) -> "Lattice":
        """With this many cells along the longer side."""
        size = np.ptp(xy, axis=0)
        return cls(xy.min(axis=0), size, np.ceil(cells * (size / size.max())).astype(int))

    @property
    def count(self) -> int:
        return int(np.prod(self.cells + 3))

    def terms(self, xy: Floats) -> tuple[NDArray[np.int_], Floats]:
        """Each point's 16 coefficients, and their weights. Outside, the edge cells go on."""
        at = (xy - self.low) / self.size * self.cells
        cell = at.astype(int).clip(0, self.cells - 1)
        along_x, along_y = (np.vander(t, 4, increasing=True) @ _BASIS for t in (at - cell).T)
        stride = self.cells[1] + 3
        index = (cell @ (stride, 1))[:, None] + np.add.outer(np.arange(4) * stride, np.arange(4)).ravel()
        return index, (along_x[:, :, None] * along_y[:, None, :]).reshape(-1, 16)


@dataclass(frozen=True, eq=False)
class Spline:
    lattice: Lattice
    coefficients: Floats

    def at(self, xy: Floats) -> Floats:
        terms = map(self.lattice.terms, _chunks(xy))
        return np.concatenate([(self.coefficients[index] * weights).sum(axis=1) for index, weights in terms])


@dataclass(frozen=True, eq=False)
class FittedSpline(Spline):
    covariance: Floats  # of the coefficients
    chi_squared: float

    def variance(self, xy: Floats) -> Floats:
        return np.concatenate(
            [
                np.einsum(
                    "ni,nij,nj->n", weights, self.covariance[index[:, :, None], index[:, None]], weights
                )
                for index, weights in map(self.lattice.terms, _chunks(xy))
            ]
        )


def _chunks(xy: Floats) -> Iterator[Floats]:
    return (xy[start : start + _CHUNK] for start in range(0, len(xy), _CHUNK))


def least_squares(lattice: Lattice, xy: Floats, z: Floats, sigma: Floats) -> FittedSpline:
    """Weighted by the inverse variances (Wang et al., equations 8 and 10)."""
    index, weights = lattice.terms(xy)
    design = sparse.csr_array(
        ((weights / sigma[:, None]).ravel(), index.ravel(), 16 * np.arange(len(z) + 1)),
        (len(z), lattice.count),
    )
    normal = (design.T @ design).toarray()
    bends = [sparse.csr_array(np.diff(np.eye(n), 2, axis=0)) for n in lattice.cells + 3]
    bending = sparse.kronsum(bends[1].T @ bends[1], bends[0].T @ bends[0]).toarray()
    covariance = np.linalg.inv(normal + _STIFFNESS * normal.diagonal().mean() * bending)
    coefficients = covariance @ (design.T @ (z / sigma))
    return FittedSpline(
        lattice, coefficients, covariance, float(np.sum((design @ coefficients - z / sigma) ** 2))
    )


def multilevel(xy: Floats, z: Floats, frame: Floats, levels: int) -> list[Spline]:
    """Splines on ever finer lattices over `frame`, whose sum fits z (Lee, Wolberg and Shin, 1997)."""
    splines = []
    for level in range(levels):
        lattice = Lattice.over(frame, 2**level)
        index, weights = lattice.terms(xy)
        wanted = weights * (z / (weights**2).sum(axis=1))[:, None]
        pull, hold = (
            np.bincount(index.ravel(), (weights**2 * each).ravel(), lattice.count) for each in (wanted, 1)
        )
        splines.append(Spline(lattice, pull / np.where(hold > 0, hold, 1)))
        z = z - splines[-1].at(xy)
    return splines
