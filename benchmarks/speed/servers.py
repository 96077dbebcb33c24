"""The gateway, Postfix and smtp-sink as real processes on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks.peers.peer import LOOPBACK
from benchmarks.speed.meter import Meter, metering, wait_until
from gateway.scoring.version import Version
from gateway.store.database import Database
from gateway.store.models import Registry

_MAIN_CF = """\
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.example
mydestination =
mynetworks = 127.0.0.0/8
inet_protocols = ipv4
alias_maps =
relayhost = [127.0.0.1]:{next_hop}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
in_flow_delay = 0
message_size_limit = 50000000
milter_default_action = tempfail
smtpd_milters = {milter}
"""


def hauberk_command(state: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "hauberk", "--state", str(state), *map(str, arguments)]


def hauberk(state: Path, *arguments: object) -> Any:
    """Run a command, and return its last line of JSON."""
    done = subprocess.run(hauberk_command(state, *arguments, "--json"), capture_output=True)
    if done.returncode:
        raise RuntimeError(f"hauberk {arguments[0]} failed:\n{done.stderr.decode()[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


@dataclass(frozen=True)
class Gateway:
    state: Path
    ready: dict[str, Any]  # the log line that names its addresses and processes
    meter: Meter

    def port(self, door: str) -> int:
        return int(self.ready[door].rpartition(":")[2])

    @property
    def worker(self) -> psutil.Process:
        return psutil.Process(self.ready["workers"][0])


@contextmanager
def gateway(folder: Path, next_hop: int, config: str = "") -> Iterator[Gateway]:
    """`hauberk serve` with one mail worker, writing its log and its history as usual."""
    state, log, settings = folder / "state", folder / "log", folder / "hauberk.toml"
    settings.write_text(config)
    command = hauberk_command(state, "serve", "--config", settings, "--workers", 1)
    command += ["--upstream", f"{LOOPBACK}:{next_hop}"]
    command += ["--listen", f"{LOOPBACK}:0", "--http", f"{LOOPBACK}:0"]

    def ready() -> str | None:
        text = log.read_text()
        if process.poll() is not None:
            raise RuntimeError(f"the gateway did not start:\n{text[-2000:]}")
        return next((line for line in text.splitlines() if '"event": "ready"' in line), None)

    with (
        log.open("wb") as written,
        subprocess.Popen(command, stdout=written, stderr=written) as process,
    ):
        try:
            wait_until("the gateway", ready)
            yield Gateway(state, json.loads(ready() or ""), Meter([psutil.Process(process.pid)]))
        finally:
            process.terminate()


def swap(state: Path) -> None:
    """Activate a copy of the active model under a new name, which every worker must load."""
    with closing(Database(state)) as database:
        registry = Registry(database)
        active = registry.active()
        successor = Version.seal(active.child_manifest(active.manifest.family), active.model)
        registry.add(successor)
        registry.activate(successor.name)


@contextmanager
def sink() -> Iterator[int]:
    """The port of a next hop that takes every message and keeps none."""
    port = _free_port()
    with subprocess.Popen(["smtp-sink", "-u", "nobody", f"{LOOPBACK}:{port}", "256"]) as process:
        try:
            wait_until("smtp-sink", lambda: _is_open(port))
            yield port
        finally:
            process.terminate()


@dataclass(frozen=True)
class Postfix:
    port: int
    folder: Path
    meter: Meter

    def drain(self) -> None:
        """Wait until it has passed on all that it took."""
        queues = [self.folder / "queue" / name for name in ("incoming", "active")]
        wait_until("Postfix's queue", lambda: not any(any(each.iterdir()) for each in queues))


@contextmanager
def postfix(folder: Path, next_hop: int, milter: str = "") -> Iterator[Postfix]:
    port, config = _free_port(), folder / "etc"
    folder.chmod(0o755)
    config.mkdir()
    (folder / "queue").mkdir()
    (config / "main.cf").write_text(
        _MAIN_CF.format(folder=folder, next_hop=next_hop, milter=milter)
    )
    services = Path("/usr/share/postfix/master.cf.dist").read_text()
    (config / "master.cf").write_text(re.sub(r"\nsmtp(?= +inet)", f"\n{LOOPBACK}:{port}", services))
    subprocess.run(["postconf", "-c", config, "-F", "*/*/chroot=n"], check=True)
    for file in config.iterdir():
        os.utime(file, (0, 0))  # Postfix would wait for new files to settle.
    with metering() as meter:
        subprocess.run(["postfix", "-c", config, "start"], check=True, capture_output=True)
    try:
        wait_until("Postfix", lambda: _is_open(port))
        yield Postfix(port, folder, meter)
    finally:
        subprocess.run(["postfix", "-c", config, "stop"], check=True, capture_output=True)


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
