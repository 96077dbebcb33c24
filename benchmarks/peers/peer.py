"""What every peer filter does, and the care of its processes."""

import os
import re
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

LOOPBACK = "127.0.0.1"
PATIENCE = 600  # seconds, for one message or one step of starting up
# The daemons refuse to work as root. Their files still belong to the caller.
_AS_NOBODY = ("unshare", "--map-user=65534", "--map-group=65534")

Lesson = tuple[Path, bool]  # a message's file, and whether it is spam


class Judgement(NamedTuple):
    score: float
    flagged: bool  # at the peer's default threshold


class Peer(ExitStack, ABC):
    """A filter that keeps all it knows in `state`. Leaving the context stops its processes."""

    program: str

    def __init__(self, state: Path) -> None:
        super().__init__()
        self.state = state
        self._log = state / "log"
        self._log.write_bytes(b"")

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def train(self, lessons: Sequence[Lesson]) -> None: ...

    @abstractmethod
    def judge(self, raw: bytes) -> Judgement | None:
        """None if the peer refuses the message."""

    def version(self) -> str:
        banner = subprocess.check_output([self.program, "--version"], text=True)
        return str(re.findall(r"\d+(?:\.\d+)+", banner)[0])

    def spawn(self, *command: str | Path, talks: bool = False) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                [*_AS_NOBODY, *command],
                cwd=self.state,
                env={**os.environ, "HOME": str(self.state)},
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=subprocess.PIPE if talks else log,
                stderr=log,
            )
        self.callback(process.wait, PATIENCE)
        self.callback(process.stdin.close if process.stdin else process.terminate)
        return process

    def run(self, *command: str | Path) -> None:
        if self.spawn(*command).wait():
            raise self._failure(f"{command[0]} failed")

    def serve(self, *command: str | Path, ready: Callable[[str], bool]) -> None:
        """Start a daemon, and wait until its log says that it is ready."""
        process, deadline = self.spawn(*command), time.monotonic() + PATIENCE
        while not ready(self._log.read_text(errors="replace")):
            if process.poll() is not None or time.monotonic() > deadline:
                raise self._failure(f"{command[0]} did not start")
            time.sleep(0.1)

    def _failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"{what}:\n{self._log.read_text(errors='replace')[-2000:]}")
