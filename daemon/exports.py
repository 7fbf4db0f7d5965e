"""Reading an export from disk."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pipeline.export import printable
from pipeline.result import Source
from pipeline.scan import ScanError
from pipeline.units import STORAGE

# An x y z line of text, or a height with its colour images, takes up to about this much.
_BYTES_PER_PIXEL = 64
_HEADERS = 16_000_000


class Stamp(NamedTuple):
    """What can be known of a file without reading it. Times are in nanoseconds."""

    size: int
    modified: int
    changed: int  # the inode's; it gives away a rewrite that keeps size and time. Windows has none.

    @classmethod
    def of(cls, found: os.stat_result) -> "Stamp":
        # A broken clock can give a time that SQLite's integers do not hold.
        modified, changed = (min(max(ns, 0), 2**63 - 1) for ns in (found.st_mtime_ns, found.st_ctime_ns))
        return cls(found.st_size, modified, 0 if os.name == "nt" else changed)


@dataclass(frozen=True)
class FileVersion:
    name: str  # below the watched folder, with forward slashes
    stamp: Stamp
    sha256: str  # empty if it could not be read

    @property
    def source(self) -> Source:
        return Source(file=printable(self.name), sha256=self.sha256)


def read_bounded(path: Path, max_pixels: int) -> bytes:
    """Raises ScanError, from the OSError if there was one. A file too large for any scan is not read."""
    largest = max_pixels * _BYTES_PER_PIXEL + _HEADERS
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would block, and a device never end
            raise ScanError("this is not a regular file")
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > largest:
                size = STORAGE.show(largest / STORAGE.size)
                raise ScanError(f"the file is over {size}, too large for worker.max_megapixels")
            return file.read()
    except OSError as error:
        raise ScanError(f"cannot read the file: {error.strerror}") from error
