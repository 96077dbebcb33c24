"""A real `hauberk serve` on free ports, and the verdicts that it writes on delivered mail."""

import json
import mailbox
import re
import smtplib
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from gateway.errors import HauberkError

_FREE_PORT = "127.0.0.1:0"


@dataclass(frozen=True, slots=True)
class Stamp:
    spam: bool
    score: float
    model: str


@dataclass(frozen=True, slots=True)
class Post:
    address: str
    pid: int
    maildir: Path

    def send(self, raw: bytes) -> Stamp:
        with closing(smtplib.SMTP(self.address, local_hostname="demo.example")) as client:
            client.sendmail(
                "sender@demo.example", "you@demo.example", re.sub(b"\r?\n", b"\r\n", raw)
            )
        _, delivered = mailbox.Maildir(self.maildir, create=False).popitem()
        answer, score = re.findall(r"(Yes|No), score=(\S+)", delivered["X-Spam-Status"])[0]
        return Stamp(answer == "Yes", float(score), delivered["X-Hauberk-Model"])


@contextmanager
def running_gateway(state: Path, config: Path) -> Iterator[Post]:
    command = [sys.executable, "-Pm", "hauberk", "serve", f"--state={state}", f"--config={config}"]
    command += [f"--listen={_FREE_PORT}", f"--http={_FREE_PORT}", "--workers=1"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr is not None
        # Its log must be read, or it would block on writing it.
        drain = threading.Thread(target=deque, args=(process.stderr, 0))
        try:
            address = _ready(iter(process.stderr))
            drain.start()
            yield Post(address, process.pid, state / "Maildir")
        finally:
            process.terminate()
            if drain.is_alive():
                drain.join()


def _ready(log: Iterator[str]) -> str:
    line = ""
    for line in log:
        if line.startswith("{") and (event := json.loads(line))["event"] == "ready":
            return str(event["smtp"])
    raise HauberkError(f"the demo's gateway did not start: {line.strip()}")
