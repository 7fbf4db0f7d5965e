"""Setting up Numba and BLAS. Both read the environment once, so this comes before either is imported."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from pipeline import __version__

_BLAS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def configure(*, threads: int | None = None) -> None:
    """BLAS gets one thread: its pool fights Numba's, and its sums depend on the number of threads."""
    os.environ.update(dict.fromkeys(_BLAS, "1"))
    if threads is not None:
        os.environ["NUMBA_NUM_THREADS"] = str(threads)
    # Numba notices an edit to a kernel's own file only, so each release has a folder of its own.
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("surfwatch") / f"numba-{__version__}")
    if not _writable(cache):  # Numba would raise at import
        cache = Path(tempfile.mkdtemp(prefix="surfwatch-numba-"))
        atexit.register(shutil.rmtree, cache, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(cache)


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
