"""What the system says about memory. The files are Linux's; elsewhere they are simply absent."""

import re
from pathlib import Path

import psutil


def available() -> int:
    """The machine's memory in bytes, or less where a container or systemd unit has a limit."""
    own = re.search(r"^0::/(.*)$", _text(Path("/proc/self/cgroup")), re.MULTILINE)
    group = Path(own[1] if own else "")
    limits = (_text("/sys/fs/cgroup" / each / "memory.max").strip() for each in (group, *group.parents))
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def out_of_memory_kills() -> int:
    """How many processes the kernel has killed for memory. To a parent it looks like any SIGKILL."""
    found = re.search(r"^oom_kill (\d+)", _text(Path("/proc/vmstat")), re.MULTILINE)
    return int(found[1]) if found else 0


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
