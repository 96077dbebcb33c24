"""Namespaces that hold only loopback, and what the processes inside them cost.

The peers' default settings contact outside hosts. In here they cannot, their fixed ports are
free, and every daemon ends when the first process does.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_PROJECT = Path(__file__).parents[2]


def run_isolated(module: str, *arguments: str | Path) -> None:
    """Run a module of this project, which must begin by calling `enter`."""
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid():
        unshare.append("--map-root-user")
    subprocess.run([*unshare, sys.executable, "-m", module, *arguments], cwd=_PROJECT, check=True)


def enter() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if os.getpid() != 1 or interfaces != ["lo"]:
        sys.exit("Peers run only in their own namespaces, with no interface but loopback.")
    os.environ["PATH"] += os.pathsep + "/usr/sbin"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def cpu_seconds() -> float:
    """Of every process in the namespace but this one, whether it still runs or not."""
    # After the command's name come the state, ten other fields, and four kinds of CPU time.
    ticks = sum(
        int(n) for stat in _of_others("stat") for n in stat.rpartition(")")[2].split()[11:15]
    )
    reaped = os.times()
    return ticks / os.sysconf("SC_CLK_TCK") + reaped.children_user + reaped.children_system


def memory_mb() -> float:
    """The proportional set size of the other processes, which counts shared pages once."""
    sizes = re.findall(r"^Pss:\s+(\d+)", "".join(_of_others("smaps_rollup")), re.MULTILINE)
    return sum(map(int, sizes)) / 1024


def _of_others(name: str) -> list[str]:
    texts = []
    for path in Path("/proc").glob(f"[0-9]*/{name}"):
        if path.parent.name != "1":
            with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                texts.append(path.read_text())
    return texts
