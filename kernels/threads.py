"""Running work that releases the GIL on several threads. The result never depends on how many there are.

Numba's own `prange` would compile a kernel, and all that it calls, twice more.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

from numba import config, get_num_threads

Found = TypeVar("Found")

_TURNS = 4  # for each thread, since the work gathers in one part of a scan
_PIXELS = 100_000  # are worth a turn, even for the lightest work
# The calling thread works too. The others start when they are first needed, and then stay.
_POOL = ThreadPoolExecutor(max(config.NUMBA_NUM_THREADS - 1, 1), "kernel")  # type: ignore[attr-defined]
_Parts: TypeAlias = SimpleQueue["Meanwhile[Any] | None"]
# For each work that this thread is in the middle of, the queue in which its parts are offered.
_WITHIN = ContextVar[tuple[_Parts, ...]]("within", default=())


class Meanwhile(Generic[Found]):
    """Work that another thread does while this one goes on."""

    def __init__(self, work: Callable[[], Found]) -> None:
        self._untaken, self._outcome = [(work, _WITHIN.get())], Future[Found]()
        self._parts = _Parts()  # the works that this one starts, and None when it ends
        if get_num_threads() > 1:
            for parts in _WITHIN.get():
                parts.put(self)
            _POOL.submit(self._take)

    def result(self) -> Found:
        """Work that has not begun is done here. If it has, this thread helps with its parts.

        It helps with nothing else, as other work could wait for what this thread has left half done
        (leapfrogging, Wagner and Calder 1993).
        """
        self._take()
        while part := self._parts.get():
            part._take()
        self._parts.put(None)  # for the next thread that asks
        return self._outcome.result()

    def _take(self) -> None:
        try:
            work, within = self._untaken.pop()  # only one thread can
        except IndexError:
            return
        before = _WITHIN.set((*within, self._parts))
        try:
            self._outcome.set_result(work())
        except BaseException as error:
            self._outcome.set_exception(error)
        finally:
            _WITHIN.reset(before)
            self._parts.put(None)


def in_parallel(kernel: Callable[..., None], count: int, fewest: int, *arguments: object) -> None:
    """Call `kernel(first, end, *arguments)` on `count` items, in ranges of at least `fewest`."""
    threads = get_num_threads()
    turns = max(1, min(_TURNS * threads, count // fewest)) if threads > 1 else 1
    ranges = iter([(count * turn // turns, count * (turn + 1) // turns) for turn in range(turns)])

    def take_turns() -> None:
        for first, end in ranges:
            kernel(first, end, *arguments)

    others = [Meanwhile(take_turns) for _ in range(min(threads, turns) - 1)]
    take_turns()
    for other in others:
        other.result()


def side_by_side(works: Sequence[Callable[[], Found]]) -> list[Found]:
    """Their results in order, or the error of the first that fails.

    A single one is done here, which leaves the other threads free to help it.
    """
    outcomes = [Future[Found]() for _ in works]

    def do(first: int, end: int) -> None:
        for work, outcome in zip(works[first:end], outcomes[first:end], strict=True):
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    in_parallel(do, len(works), 1)
    return [outcome.result() for outcome in outcomes]


def by_rows(kernel: Callable[..., None], shape: tuple[int, ...], *arguments: object) -> None:
    """The same, on the rows of a map of this shape."""
    in_parallel(kernel, shape[0], -(-_PIXELS // max(shape[1], 1)), *arguments)
