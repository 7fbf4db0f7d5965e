"""Ctrl-C during compiled code."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """A Numba kernel that is interrupted raises a SystemError, with the interrupt as its first cause."""
    try:
        yield
    except SystemError as error:
        first: BaseException = error
        while first.__cause__:
            first = first.__cause__
        if isinstance(first, KeyboardInterrupt):
            raise first from None
        raise
