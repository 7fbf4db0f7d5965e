"""Reading an export from disk."""

import os
import stat
from pathlib import Path

from pipeline.scan import ScanError
from pipeline.units import STORAGE

# An x y z line of text, or a height with its colour images, takes up to about this much.
_BYTES_PER_PIXEL = 64
_HEADERS = 16_000_000


def read_bounded(path: Path, max_pixels: int) -> bytes:
    """Raises ScanError, from the OSError if there was one. A file too large for any allowed scan is not read."""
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
