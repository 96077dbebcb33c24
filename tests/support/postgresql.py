"""A real PostgreSQL on loopback, with a folder and a password of its own."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.ports import free_ports
from tests.support.waiting import wait_for

PASSWORD = "tUrn1p-f0r-t3sts"


class Postgresql:
    """Use as `with Postgresql() as server`. It skips the test if there is none to run."""

    def __enter__(self):
        self._psycopg = pytest.importorskip("psycopg")
        # Debian keeps the server's programs off the PATH.
        path = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        if not (initdb := shutil.which("initdb", path=os.pathsep.join(path))):
            pytest.skip("postgresql is not installed")
        self._programs = Path(initdb).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="hauberk-"))
        self._as_user = {"cwd": self._folder}
        if os.geteuid() == 0:  # as whom it refuses to run
            self._as_user["user"] = "postgres"
            shutil.chown(self._folder, "postgres")
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        options = "-D data -U postgres --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
        subprocess.run([initdb, *options.split()], check=True, capture_output=True, **self._as_user)
        [self.port] = free_ports(1)
        self._numbers = itertools.count()
        self.start()
        # As on a real site, Hauberk's role owns its databases and has no other right.
        self.run(f"CREATE ROLE hauberk LOGIN PASSWORD '{PASSWORD}'")
        return self

    def __exit__(self, *_exception):
        if self._process.poll() is None:
            self.thaw()
            # Unlike SIGKILL, this has it give back its shared memory.
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def url(self, name, role="hauberk"):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        name = f"test{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} OWNER hauberk {options}")
        return self.url(name)

    def run(self, statement):
        with self._psycopg.connect(self.url("postgres", "postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def start(self):
        self._process = None
        wait_for(self._answers)

    def kill(self):
        self._signal_all(signal.SIGKILL)
        self._process.wait()

    def freeze(self):
        """The kernel still takes connections and data for it, so clients just hear nothing."""
        self._signal_all(signal.SIGSTOP)

    def thaw(self):
        self._signal_all(signal.SIGCONT)

    def _answers(self):
        # After a kill it refuses to start until the last of its old processes is gone.
        if self._process is None or self._process.poll() is not None:
            # Without fsync a commit still outlives a kill, as the kernel has it.
            command = [self._programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", ""]
            with (self._folder / "log").open("ab") as log:
                self._process = subprocess.Popen(
                    [*command, "-p", str(self.port)], stderr=log, **self._as_user
                )
        with contextlib.suppress(self._psycopg.OperationalError):
            self.run("SELECT 1")
            return True
        return False

    def _signal_all(self, number):
        """Each child has a process group of its own, and the parent must not make more."""
        parent = psutil.Process(self._process.pid)
        parent.suspend()
        for each in (*parent.children(), parent):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.send_signal(number)
