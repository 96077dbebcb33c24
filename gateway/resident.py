"""How large a process is. One that reads mail grows for good with every tag or attribute name
that senders invent, since lxml never frees them."""

import mmap
from pathlib import Path


def resident_mb(pid: int) -> float:
    """Zero if it cannot be told, as on a system without /proc."""
    try:
        return int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE / 2**20
    except OSError:
        return 0
