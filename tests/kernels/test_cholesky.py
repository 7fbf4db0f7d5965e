import numpy as np
import pytest
from numba import njit
from scipy import linalg

from kernels.cholesky import back_substitute, extend, log_determinant, start_of, whiten
from kernels.lanes import LANES, load, new_panels


@njit
def factorise(lanes, n):
    first_pivot = load(lanes, 0, 0)
    for row in range(0, n, 2):
        extend(lanes, row, first_pivot)


@pytest.mark.parametrize("n", [2, 4, 10, 22])
def test_matrices_of_unlike_size_get_the_solutions_of_lapack(n):
    rng, first, second = np.random.default_rng(n), start_of(n), start_of(n) + n
    lanes, problems = new_panels(1, second + n), []
    lanes[:] = 0
    for lane, size in enumerate([n, n - 1, *rng.integers(1, n + 1, LANES - 2)]):
        root, sides = rng.normal(size=(size, 2 * size)), rng.normal(size=(2, size))
        problems.append((size, matrix := root @ root.T, sides))
        lanes[0, : start_of(size), lane] = matrix[np.tril_indices(size)]
        lanes[0, first : first + size, lane], lanes[0, second : second + size, lane] = sides

    factorise(lanes, n)
    whiten(lanes, n, first, second)
    back_substitute(lanes, n, first)

    for lane, (size, matrix, sides) in enumerate(problems):
        white = linalg.solve_triangular(linalg.cholesky(matrix), sides[1], trans="T")
        assert lanes[0, second : second + size, lane] == pytest.approx(white)
        assert matrix @ lanes[0, first : first + size, lane] == pytest.approx(sides[0])
        assert log_determinant(lanes, size, lane) == pytest.approx(np.linalg.slogdet(matrix)[1])
