"""Starts a job's process."""

import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import Any

from gateway.errors import HauberkError
from gateway.store.jobs import Jobs
from hauberk.site import Site

# Each is called as function(site, job: RunningJob, **options) and returns what JSON can hold.
KINDS = {
    "harden": "hauberk.jobs.hardening:harden",
    "train": "hauberk.jobs.training:train",
}


# What a job may read of the settings. The doors' sections hold secrets, and stay behind.
_SECTIONS = {"limits", "reader", "policy", "hardening"}


def start_job(
    site: Site, kind: str, options: Mapping[str, Any] | None = None, asked_by: str = "command line"
) -> int:
    """Start a job and return its id, or raise Busy. The job ends if this process does."""
    if kind not in KINDS:
        raise HauberkError(f"no kind of job is called {kind!r}; there are: {', '.join(KINDS)}")
    job_id, lock = Jobs(site.database).claim(kind, options or {}, asked_by)
    with lock:
        # A group of its own keeps Ctrl-C from it. A session of its own would undo its low
        # priority, since Linux shares the CPU equally among sessions.
        process = subprocess.Popen(
            [sys.executable, "-Pm", "hauberk.jobs", site.state, str(job_id), KINDS[kind]],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            process_group=0,
        )
    settings = site.settings.model_dump_json(include=_SECTIONS).encode()
    threading.Thread(target=_attend, args=(process, settings), daemon=True).start()
    return job_id


def _attend(process: subprocess.Popen[bytes], settings: bytes) -> None:
    """Hand over the settings, then hold the pipe open: its closing tells the job to stop."""
    assert process.stdin is not None
    with process.stdin:
        process.stdin.write(settings + b"\n")
        process.stdin.flush()
        process.wait()
