"""Keeping Python's garbage collector from stalling a process."""

import gc


def set_aside() -> None:
    """Leave all that is alive now out of later collections. Call it after loading something large.

    A full collection stops every thread. Over the objects of Numba or of an OPC UA server, it would take
    longer than a scan.
    """
    gc.unfreeze()  # what was set aside before may have died since
    gc.collect()
    gc.freeze()
