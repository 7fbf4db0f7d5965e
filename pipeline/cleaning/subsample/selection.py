"""Steps 2 and 3: the kernel with the least held-out error, among those that follow the variogram.

Lengths and nuggets come from short ladders. Scans of one product then land on the same few kernels and
share their factorisations, while each choice still rests on its own scan alone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kernels.covariance import FAMILIES, Floats, correlation
from pipeline.cleaning.outliers import outliers
from pipeline.cleaning.settings import KernelSettings
from pipeline.cleaning.subsample.kernel import LEAST_NUGGET, Kernel
from pipeline.cleaning.subsample.sample import Sample, neighbours
from pipeline.cleaning.subsample.variogram import Variogram, matheron
from pipeline.scan import Heights

# In units of the training points' spacing. Finer texture is noise to them, and coarser is form.
_LAGS = 2.0 ** np.arange(-2, 3)
_LENGTHS = 2.0 ** np.arange(-3, 5)
# In units of the kernel's semivariance at that spacing, against which alone a nugget is large or small.
_NUGGETS = 8.0 ** np.arange(-2, 2)

_HELD_OUT = 500
_AS_GOOD = 1.03  # a smoother family must beat a rougher one by more than chance does


@dataclass(frozen=True)
class Candidate:
    kernel: Kernel
    variance: float  # the kernel's, without the nugget
    misfit: float  # RMS of the log of the variogram over the model
    error: float  # RMS error of held-out training points; 0 if there was no choice to make

    def semivariance(self, distance: Floats) -> Floats:
        return self.variance * (self.kernel.nugget + 1 - self.kernel.at(distance, np.zeros(1)))


def choose_kernel(heights: Heights, sample: Sample, settings: KernelSettings | None) -> Kernel:
    families = [settings.name] if settings else FAMILIES
    return Kernel.frozen(settings) or best(candidates(heights, sample, families)).kernel


def candidates(heights: Heights, sample: Sample, families: Iterable[str]) -> list[Candidate]:
    """Each family, fitted to the omnidirectional variogram."""
    spacing = sample.layout.spacing
    variogram = matheron(heights, sample, _LAGS * spacing)
    fits = [_fit(family, variogram, spacing, sample.rounding) for family in families]
    errors = _held_out_errors(sample, [kernel for kernel, _, _ in fits]) if len(fits) > 1 else [0.0]
    return [Candidate(*fit, error) for fit, error in zip(fits, errors, strict=True)]


def best(candidates: Sequence[Candidate]) -> Candidate:
    """`candidates` run from the roughest family to the smoothest."""
    tolerated = 2 * min(each.misfit for each in candidates) + 0.2
    plausible = [each for each in candidates if each.misfit <= tolerated]
    least = min(each.error for each in plausible)
    return next(each for each in plausible if each.error <= _AS_GOOD * least)


def _fit(family: str, variogram: Variogram, spacing: float, rounding: float) -> tuple[Kernel, float, float]:
    """Kernel, variance and misfit, by least squares in the logarithm, where the variance is an offset."""
    distance, found = variogram.omnidirectional()
    distance, found = distance[found > rounding**2] / spacing, found[found > rounding**2]
    if not len(found):  # flat or tiny: any kernel will do
        return Kernel(family, spacing, spacing, 0.01), 0.0, 0.0
    lengths = _LENGTHS[:, None, None]
    nuggets = (_NUGGETS[:, None] * (1 - correlation(family, 1 / lengths))).clip(LEAST_NUGGET)
    ratios = np.log(found / (nuggets + 1 - correlation(family, distance / lengths)))
    misfits = ratios.std(axis=-1)
    rungs = np.unravel_index(misfits.argmin(), misfits.shape)
    length = float(_LENGTHS[rungs[0]] * spacing)
    kernel = Kernel(family, length, length, nuggets[rungs].item())
    return kernel, float(np.exp(ratios[rungs].mean())), float(misfits[rungs])


def _held_out_errors(sample: Sample, kernels: Sequence[Kernel]) -> list[float]:
    """Training points, each predicted from its nearest others: the full system costs a second a kernel."""
    layout, measured = sample.layout, np.flatnonzero(~np.isnan(sample.values))
    held = measured[:: -(-len(measured) // _HELD_OUT)]
    near = neighbours(layout)[held]
    group = layout.pixels[np.column_stack([held, near])]
    x, y = (each[:, 1:, None] - each[:, None, :] for each in layout.positions(group))
    distance = np.sqrt(x**2 + y**2)
    values, own = sample.values[near], np.arange(near.shape[1])
    missing = np.isnan(values)
    errors = []
    for kernel in kernels:
        matrix = correlation(kernel.family, distance / kernel.length)
        matrix[:, own, own + 1] += np.where(missing, 1e12, kernel.nugget)  # endless noise drops a point
        weights = np.linalg.solve(matrix[:, :, 1:], matrix[:, :, :1])[:, :, 0]
        errors.append(sample.values[held] - (weights * np.where(missing, 0, values)).sum(axis=1))
    # The same points for every kernel, and none that is or leans on a spike.
    fair = ~np.any([outliers(each, floor=sample.rounding) for each in errors], axis=0)
    return [float(np.sqrt(each[fair] @ each[fair] / max(1, fair.sum()))) for each in errors]
