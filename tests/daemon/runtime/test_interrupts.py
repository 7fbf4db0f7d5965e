import ctypes
import signal

import numpy as np
import pytest
from numba import njit

from daemon.cli import main
from daemon.runtime.interrupts import plain_interrupts

_press_ctrl_c = ctypes.CFUNCTYPE(None)(("PyErr_SetInterrupt", ctypes.pythonapi))


@njit
def kernel(interrupted):
    if interrupted:
        _press_ctrl_c()
    return np.zeros(1), np.zeros(1)


def test_a_command_that_is_interrupted_in_a_kernel_exits_like_any_other(monkeypatch):
    kernel(False)  # Numba loses an interrupt in a kernel's very first call
    monkeypatch.setattr(main, "build", lambda: lambda: kernel(True))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(SystemExit) as ended:
            main.main()
    finally:
        signal.signal(signal.SIGINT, before)
    assert ended.value.code == 130


def test_another_system_error_stays_one():
    with pytest.raises(SystemError), plain_interrupts():
        raise SystemError from ValueError()
