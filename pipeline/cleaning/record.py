"""What every cleaning method returns."""

from dataclasses import dataclass

from pipeline.scan import Heights, Mask


@dataclass(frozen=True, eq=False)
class Cleaned:
    """In the input's own frame: pixels that are neither voids nor spikes are the input's, bit for bit."""

    heights: Heights  # NaN where a void was too wide to predict, and outside the region
    voids: Mask  # not measured, inside the region
    spikes: Mask
    kernel: str | None = None  # the name of the kernel, for Gaussian-process methods
    deviation: Heights | None = None  # posterior standard deviation of filled pixels, NaN elsewhere
