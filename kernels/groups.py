"""Groups of pixels, such as the patches of a mask."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernels.arrays import Array

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


class Groups(NamedTuple):
    """Group i is `pixels[starts[i]:starts[i + 1]]`, as flat indices."""

    pixels: Indices
    starts: Indices

    @property
    def sizes(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]

    def spread(self, values: NDArray) -> NDArray:
        """From a value for each group to one for each pixel."""
        return np.repeat(values, self.sizes)

    def each(self, reduction: np.ufunc, values: NDArray) -> NDArray:
        """From a value for each pixel to one for each group."""
        return reduction.reduceat(values, self.starts[:-1])

    def select(self, chosen: Flags) -> "Groups":
        return Groups(self.pixels[self.spread(chosen)], np.append(0, np.cumsum(self.sizes[chosen])))

    def sums(self, values: NDArray) -> NDArray:
        return self.each(np.add, values)

    def sides(self, width: int) -> Indices:
        """The rows [0] and columns [1] of each group's box, in an image of this width."""
        places, firsts = np.divmod(self.pixels, width), self.starts[:-1]
        return np.maximum.reduceat(places, firsts, axis=1) - np.minimum.reduceat(places, firsts, axis=1) + 1

    def lengths(self, columns: int, dx: float, dy: float) -> Array:
        """From end to end, in whichever of four directions is longest."""
        down, across = np.divmod(self.pixels, columns)
        x, y = across * dx, down * dy
        spans = [
            self.each(np.maximum, along) - self.each(np.minimum, along)
            for along in (x, y, (x + y) / np.sqrt(2), (x - y) / np.sqrt(2))
        ]
        return np.max(spans, axis=0) + max(dx, dy)
