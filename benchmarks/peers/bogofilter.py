"""bogofilter in bulk mode: one process that reads file names and answers with verdicts."""

import subprocess
from collections.abc import Sequence
from functools import cached_property
from typing import IO

from benchmarks.peers.peer import Judgement, Lesson, Peer

_COMMAND = ("bogofilter", "--no-config-file", "--bogofilter-dir=.", "-b")


class Bogofilter(Peer):
    program = "bogofilter"

    def start(self) -> None:
        """It starts with the first message, since it needs a word list to open."""

    def train(self, lessons: Sequence[Lesson]) -> None:
        for option, wanted in (("-n", False), ("-s", True)):
            names = "".join(f"{path}\n" for path, spam in lessons if spam == wanted)
            subprocess.run([*_COMMAND, option], input=names, text=True, cwd=self.state, check=True)

    def judge(self, raw: bytes) -> Judgement:
        names, verdicts = self._pipes
        (self.state / "message").write_bytes(raw)
        names.write(b"message\n")
        names.flush()
        _, verdict, score = verdicts.readline().split()
        return Judgement(float(score), verdict == b"Spam")

    @cached_property
    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        process = self.spawn(*_COMMAND, "-v", "--header-format=%c %0.17f", talks=True)
        assert process.stdin and process.stdout
        return process.stdin, process.stdout
