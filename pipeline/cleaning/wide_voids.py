"""The middles of voids that are too wide to fill."""

import numpy as np

from pipeline.scan import Mask


def out_of_reach(missing: Mask, rows: int, columns: int) -> Mask:
    """Pixels with no measured one within this many rows and columns."""
    far = missing.copy()
    for view, reach in ((far, rows), (far.T, columns)):
        done, reach = 0, min(reach, len(view) - 1)
        while done < reach:  # each pass doubles the window; a minimum filter is twenty times slower
            step = min(done + 1, reach - done)
            before = np.copy(view)
            view[step:] &= before[:-step]
            view[:-step] &= before[step:]
            done += step
    return far
