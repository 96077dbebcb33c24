"""The other end of `heavy`. Only its parent can write to it, and it ends when the parent does."""

import contextlib
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gateway.judge.heavy import LENGTH_BYTES
from gateway.judge.verdicts import ScoringFailed, verdict_for
from gateway.message import Reader
from gateway.scoring.version import Version

_NICENESS = 5


def main() -> None:
    _give_way_to_light_mail()
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # A library that prints must not write into the replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    actions: dict[str, Callable[..., object]] = {}

    def load(reader: Reader, manifest: str, weights: bytes) -> None:
        actions["judge"] = partial(verdict_for, reader, Version.load(manifest, weights))

    actions["load"] = load
    while True:
        try:
            seconds, action, *arguments = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            return
        # Ends a stuck process whose parent is no longer there to do it.
        signal.alarm(int(seconds) + 5)
        reply = pickle.dumps(_attempt(partial(actions[action], *arguments)))
        signal.alarm(0)
        replies.writelines((len(reply).to_bytes(LENGTH_BYTES), reply))
        replies.flush()
        del arguments, reply


def _give_way_to_light_mail() -> None:
    os.nice(_NICENESS)
    # Linux may share the CPU among sessions first, and this process has its own (sched(7)).
    if os.getsid(0) == os.getpid():
        with contextlib.suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_NICENESS), encoding="ascii")


def _attempt(action: Callable[[], object]) -> object:
    try:
        return action()
    except ScoringFailed as error:
        return error
    except Exception:
        return RuntimeError(traceback.format_exc())


if __name__ == "__main__":
    main()
