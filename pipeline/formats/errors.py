"""The one error of the readers."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pipeline.scan import ScanError


class FormatError(ScanError):
    """The bytes are not a whole height map with a known pitch and unit."""


class NotAGrid(FormatError):
    """The file lists scattered points. `points.read_points` reads it."""


def incomplete(evidence: str) -> FormatError:
    return FormatError(f"the file is incomplete or damaged: {evidence}; export or copy it again")


def zero_tail(what: str) -> FormatError:
    return incomplete(f"its {what} end in zeros, as a copy that did not finish leaves them")


def not_heights(evidence: str) -> FormatError:
    return FormatError(f"the file is not a height map: {evidence}; export the surface heights")


@contextmanager
def as_format_error() -> Iterator[None]:
    """Damaged bytes can make a parser or a library raise anything at all."""
    try:
        with np.errstate(all="ignore"):
            yield
    except FormatError:
        raise
    except Exception as error:
        raise incomplete(f"{type(error).__name__}: {str(error)[:200]}") from error
