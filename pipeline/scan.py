"""The height map that passes between stages."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from pipeline.result import Cause, Finding

Heights = NDArray[np.float64]
Mask = NDArray[np.bool_]


class ScanError(Exception):
    """The scan cannot be trusted or used. The message names the cause, and the remedy if there is one."""

    cause = Cause.UNTRUSTED

    def __init__(self, message: str, cause: Cause | None = None) -> None:
        super().__init__(message)
        self.cause = cause or self.cause

    @property
    def finding(self) -> Finding:
        return Finding.untrusted(str(self), self.cause)


@dataclass(frozen=True)
class Header:
    """What the instrument wrote beside the heights; None where it wrote nothing."""

    format: str | None = None
    measured_at: datetime | None = None  # naive where the format has no time zone
    part_number: str | None = None
    serial: str | None = None
    objective: str | None = None
    instrument: str | None = None
    comment: str | None = None
    origin: tuple[float, float] | None = None  # x and y of pixel [0, 0] on the stage, in metres


@dataclass(frozen=True, eq=False)
class Scan:
    """C-contiguous float64 heights in metres, indexed [row, column], NaN where not measured.

    No stage writes into the array that it is given.
    """

    heights: Heights
    dx: float  # metres from column to column
    dy: float  # metres from row to row
    header: Header = field(default_factory=Header)
    # False for a bare matrix whose shape neither the file nor the recipe states: it may have been cut.
    shape_confirmed: bool = True

    @property
    def is_empty(self) -> bool:
        """Whether no pixel was measured. The first row usually settles it."""
        return all(np.isnan(row).all() for row in self.heights)

    def with_heights(self, heights: Heights) -> "Scan":
        return replace(self, heights=heights)
