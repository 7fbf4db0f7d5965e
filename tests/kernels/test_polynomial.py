import numpy as np
import pytest

from kernels.polynomial import fit_polynomial
from tests.pipeline.texture.helpers import grid, holed, rough


@pytest.mark.parametrize("degree", [0, 1, 2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_against_plain_least_squares(degree, weighted):
    heights, (x, y) = holed(rough((31, 45), degree)), grid((31, 45), 0.05)
    weights = np.exp(rough(x.shape, 9)) if weighted else np.ones(x.shape)
    design = np.stack([x**a * y**b for a in range(degree + 1) for b in range(degree + 1 - a)], axis=-1)
    measured, roots = ~np.isnan(heights), np.sqrt(weights)
    solution = np.linalg.lstsq((design * roots[..., None])[measured], (heights * roots)[measured])[0]
    found = fit_polynomial(heights, degree, weights if weighted else None)
    np.testing.assert_allclose(found, design @ solution, atol=1e-10)
