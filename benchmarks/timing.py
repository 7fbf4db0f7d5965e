"""Timing and tables that all benchmarks share. Run each as `python -m benchmarks.NAME`."""

import time
from collections.abc import Callable, Iterable, Sequence


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs, in seconds, after one that warms up."""
    work()
    return min(seconds(work) for _ in range(repeats))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
