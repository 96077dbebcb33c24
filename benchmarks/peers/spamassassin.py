"""SpamAssassin's spamd with one child, its rules compiled and Bayes trained."""

import re
import shutil
import socket
from collections.abc import Sequence
from pathlib import Path

from benchmarks.peers.peer import LOOPBACK, PATIENCE, Judgement, Lesson, Peer

_PORT = 7830
_SETTINGS = """\
dns_available no
bayes_path {state}/bayes
bayes_auto_learn 0
bayes_auto_expire 0
lock_method flock
clear_report_template
report _TESTSSCORES(,)_
# Offline, these fire on honest mail. A score of 0 would switch off the rules built on them too.
score DKIM_INVALID 0.001
score SPOOFED_FREEMAIL 0.001
score SPOOFED_FREEMAIL_NO_RDNS 0.001
"""


class SpamAssassin(Peer):
    program = "spamassassin"

    @property
    def _options(self) -> tuple[str, str]:
        return "--local", f"--siteconfigpath={self.state / 'site'}"

    def start(self) -> None:
        site = self.state / "site"
        site.mkdir(exist_ok=True)
        for plugins in Path("/etc/spamassassin").glob("*.pre"):
            shutil.copy(plugins, site)
        Path(site, "local.cf").write_text(_SETTINGS.format(state=self.state))
        self.serve(
            *("spamd", *self._options, f"--listen={LOOPBACK}:{_PORT}", "--nouser-config"),
            *("--max-children=1", "--max-conn-per-child=1000000", "--syslog=stderr"),
            ready=lambda log: "child states: I" in log,
        )

    def train(self, lessons: Sequence[Lesson]) -> None:
        listing = self.state / "lessons"
        lines = (f"{'spam' if spam else 'ham'}:file:{path}\n" for path, spam in lessons)
        listing.write_text("".join(lines))
        self.run("sa-learn", *self._options, "--max-size=0", "--ham", f"--folders={listing}")

    def judge(self, raw: bytes) -> Judgement | None:
        with socket.create_connection((LOOPBACK, _PORT), PATIENCE) as spamd:
            spamd.sendall(b"REPORT SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw))
            spamd.shutdown(socket.SHUT_WR)
            with spamd.makefile("rb") as reply:
                head, _, report = reply.read().partition(b"\r\n\r\n")
        if b"EX_OK" not in head:
            return None
        # The total in the head has one decimal, which would tie many messages.
        points = sum(map(float, re.findall(rb"=(-?[\d.]+)", report)))
        return Judgement(round(points, 3), b"Spam: True" in head)
