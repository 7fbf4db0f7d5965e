import time


def until(condition, timeout=120, message=None):
    """Poll until `condition()` is truthy, and return that value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, message() if callable(message) else message or "timed out"
        time.sleep(0.01)
    return value
