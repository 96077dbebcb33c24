"""A real Dask scheduler and its workers, on loopback."""

import contextlib
import subprocess
import sys

import pytest

from tests.support.ports import free_ports
from tests.support.programs import running
from tests.support.waiting import wait_for

_LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Dask(contextlib.ExitStack):
    """Use as `with Dask(folder) as dask`. `workers` has each one's process by its name."""

    def __init__(self, folder):
        super().__init__()
        self._distributed = pytest.importorskip("distributed")
        self._folder, self.workers, self._count = folder, {}, 0
        [self._port] = free_ports(1)
        self.address = f"tcp://127.0.0.1:{self._port}"

    def __enter__(self):
        self.scheduler = self._run("scheduler", "--port", self._port)
        return self

    def add_worker(self):
        self._count += 1
        name = f"worker{self._count}"
        options = ("--name", name, "--no-nanny", "--nthreads", 1, "--local-directory", self._folder)
        self.workers[name] = self._run("worker", self.address, *options)

    def connect(self):
        """Once every worker has joined."""
        client = self._distributed.Client(self.address, timeout=60, set_as_default=False)
        self.callback(client.close, timeout=1)
        client.wait_for_workers(len(self.workers), timeout=60)
        return client

    def kill_a_busy_worker(self, client):
        """One that has an attack to finish."""

        def busy():
            tasks = client.processing()
            return [at for at in tasks if any(str(key).startswith("_work") for key in tasks[at])]

        names = {at: each["name"] for at, each in client.scheduler_info()["workers"].items()}
        self.workers.pop(names[wait_for(busy, 120)[0]]).kill()

    def _run(self, role, *arguments):
        command = (sys.executable, "-m", "dask", role, *arguments, *_LOCAL)
        return self.enter_context(running(*command, stderr=subprocess.DEVNULL))
