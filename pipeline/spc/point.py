"""One point of one control chart, as it is published."""

from typing import Literal

from pydantic import Field

from pipeline.result import Record

Chart = Literal["individuals", "moving_range", "xbar", "range", "stdev", "ewma", "cusum", "t2"]

BEYOND_LIMITS = "beyond_limits"
UNDEFINED = "undefined"


def _absent(value: object) -> bool:
    return value is None


class Point(Record):
    parameter: str  # for T², the name of the set
    chart: Chart
    value: float | None  # None, with the signal `undefined`, when the scan gave nothing to chart
    center: float | None
    lower: float | None
    upper: float | None
    signals: tuple[str, ...] = ()
    unit: str = ""  # "" for CUSUM (in sigmas), T², and the spread of a logged parameter (a ratio)
    # CUSUM. `value` is the larger sum, negative if it is the lower one.
    upper_sum: float | None = Field(default=None, exclude_if=_absent)
    lower_sum: float | None = Field(default=None, exclude_if=_absent)
    # With a signal: the seq of the first part since the sum was zero, and the parameter behind a T².
    shift_start: int | None = Field(default=None, exclude_if=_absent)
    driver: str | None = Field(default=None, exclude_if=_absent)
