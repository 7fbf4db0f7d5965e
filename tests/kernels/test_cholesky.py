import numpy as np
import pytest
from scipy import linalg

from kernels.cholesky import back_substitute, eliminate, log_determinant
from kernels.lanes import LANES, new_panels


@pytest.mark.parametrize("n", [1, 3, 4, 5, 8, 9, 22, 31])
def test_the_factor_and_its_solutions_are_lapacks(n):
    rng, count = np.random.default_rng(n), -(-n // LANES)
    root, sides = rng.normal(size=(n, 2 * n)), rng.normal(size=(n, LANES))
    matrix = root @ root.T
    panels = new_panels(count + 1, n)
    padded = np.pad(matrix, ((0, 0), (0, count * LANES - n)))
    panels[:count] = padded.reshape(n, count, LANES).swapaxes(0, 1)
    solved = linalg.solve_triangular(linalg.cholesky(matrix), sides, trans="T")
    for factorised in (False, True):
        panels[count] = sides
        eliminate(panels, n, factorised, count, count + 1)
        assert panels[count] == pytest.approx(solved)
    assert log_determinant(panels, n) == pytest.approx(np.linalg.slogdet(matrix)[1])
    back_substitute(panels, n, solution := panels[count, :, 0].copy())
    assert matrix @ solution == pytest.approx(sides[:, 0])
