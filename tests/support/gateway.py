"""A real `hauberk serve`, on free ports."""

import contextlib
import json
import os
import signal
import smtplib
import subprocess
import sys
import threading

import httpx

from tests.support.ports import free_ports
from tests.support.waiting import wait_for

GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def mail(body=b"See you at the meeting tomorrow.", subject="Agenda", author="ann@sender.example"):
    head = f"From: {author}\r\nTo: bob@example.org\r\nSubject: {subject}\r\n\r\n"
    return head.encode() + body + b"\r\n"


class Gateway:
    """Use as `with Gateway(tmp_path, upstream=hop.address) as gateway`.

    `config` is TOML text. The state is in folder/"state", where the `database` fixture also is.
    `addresses` has each door's HOST:PORT, and `log` each line so far as a dict.
    """

    def __init__(self, folder, *, upstream=None, config="", workers=1, options=()):
        self.state, self.config = folder / "state", folder / "hauberk.toml"
        folder.mkdir(exist_ok=True)
        self.config.write_text(config)
        self.options = ["--workers", str(workers), *(("--upstream", upstream) if upstream else ())]
        self.options += options
        smtp, http = free_ports(2)
        self.addresses = {"smtp": f"127.0.0.1:{smtp}", "http": f"127.0.0.1:{http}"}
        self.log = []
        self.log_is_read = threading.Event()
        self.log_is_read.set()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_exception):
        self.kill()

    def start(self):
        """Also starts it again, on the same ports."""
        command = [sys.executable, "-m", "hauberk", "serve", "--state", self.state]
        command += ["--config", self.config, "--listen", self.addresses["smtp"]]
        command += ["--http", self.addresses["http"], *self.options]
        seen = len(self.events("ready"))
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, process_group=0)
        self._reading = threading.Thread(target=self._read, args=[self.process.stderr], daemon=True)
        self._reading.start()
        try:
            wait_for(lambda: self.events("ready")[seen:] or not self._reading.is_alive(), 120)
            assert self.events("ready")[seen:], "\n".join(map(str, self.log[-5:]))
        except BaseException:
            self.kill()
            raise
        self._note(self.events("ready")[-1])
        return self

    def stop(self):
        """SIGTERM, and the exit status."""
        self.process.terminate()
        status = self.process.wait(60)
        self._reading.join(60)
        return status

    def kill(self):
        """SIGKILL for every one of its processes, which are gone once nothing can write its log."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.log_is_read.set()
        self._reading.join(60)

    def reload(self, config):
        """SIGHUP with this TOML text, and the log line that answers it."""
        seen = len(self.log)
        self.config.write_text(config)
        self.process.send_signal(signal.SIGHUP)
        lines = wait_for(lambda: [e for e in self.log[seen:] if e["event"].startswith("reload")])
        if lines[0]["event"] == "reloaded":
            self._note(lines[0])
        return lines[0]

    def events(self, name):
        return [line for line in self.log if line["event"] == name]

    def port(self, door="smtp"):
        return int(self.addresses[door].rpartition(":")[2])

    @property
    def url(self):
        return f"http://{self.addresses['http']}"

    def get(self, path, **options):
        return httpx.get(self.url + path, timeout=60, trust_env=False, **options)

    def connect(self):
        return smtplib.SMTP("127.0.0.1", self.port(), "client.example", timeout=60)

    def send(self, content, sender="ann@sender.example", to=("bob@example.org",)):
        """Returns the refused recipients, and raises, as smtplib's sendmail does."""
        with contextlib.closing(self.connect()) as client:
            return client.sendmail(sender, to, content)

    def _note(self, line):
        self.workers, self.admin = line["workers"], line["admin"]
        other = ("time", "level", "event", "next_hop", "workers", "admin")
        self.addresses = {door: at for door, at in line.items() if door not in other}

    def _read(self, stream):
        with stream:
            for line in stream:
                self.log_is_read.wait()
                try:
                    self.log.append(json.loads(line))
                except ValueError:
                    self.log.append({"event": "text", "text": line.decode(errors="replace")})
