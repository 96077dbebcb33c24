"""The log: one line for each event, as JSON for a program and as key=value for a terminal."""

import contextlib
import json
import logging
import os
import queue
import select
import sys
import threading
import time
from datetime import UTC, datetime

_log = logging.getLogger("hauberk")
_MOST_WAITING_LINES = 10_000
_FLUSH_SECONDS = 1
# Waking the writer costs more than making a line, so under load it takes many lines at a time.
_PAUSE_SECONDS = 0.05
_as_json = json.JSONEncoder(default=str).encode


def log_event(event: str, /, level: int = logging.INFO, **fields: object) -> None:
    if _log.isEnabledFor(level):
        # Made by hand, since looking up the caller's frame costs as much as the rest of the line.
        record = _log.makeRecord(_log.name, level, "", 0, event, (), None, extra={"fields": fields})
        _log.handle(record)


class _OneLine(logging.Formatter):
    """Both forms escape every control character, so a message cannot forge a line."""

    def __init__(self, *, for_terminal: bool) -> None:
        super().__init__()
        self._for_terminal = for_terminal

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": when, "level": record.levelname.lower(), "event": record.getMessage()}
        line.update(getattr(record, "fields", ()))
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        if not self._for_terminal:
            return _as_json(line)
        lead = [ascii(line.pop(key))[1:-1] for key in ("time", "level", "event")]
        pairs = [f"{key}={_as_json(value)}" for key, value in line.items()]
        return " ".join(lead + pairs)


class _Unhurried(logging.Handler):
    """Writes on a thread, so that mail flows on when nothing reads the log or its disk is full."""

    def __init__(self) -> None:
        super().__init__()
        self._pid = 0
        self._lost = 0

    def emit(self, record: logging.LogRecord) -> None:
        if self._pid != os.getpid():  # a thread does not survive a fork
            self._pid, self._lost = os.getpid(), 0
            self._waiting: queue.SimpleQueue[bytes | threading.Event] = queue.SimpleQueue()
            threading.Thread(target=self._write, daemon=True).start()
        if self._waiting.qsize() >= _MOST_WAITING_LINES:
            self._lost += 1
            return
        if lost := self._lost:
            self._lost = 0
            log_event("log lines were lost, as nothing read them", logging.ERROR, lines=lost)
        try:
            self._waiting.put(f"{self.format(record)}\n".encode())
        except Exception:
            self.handleError(record)

    def flush(self) -> None:
        if self._pid == os.getpid():
            self._waiting.put(written := threading.Event())
            written.wait(_FLUSH_SECONDS)

    def _write(self) -> None:
        lines = bytearray()
        while True:
            if isinstance(line := self._waiting.get(), threading.Event):
                _write_out(lines)
                line.set()
                continue
            # Up to this size, a write to a pipe is never mixed with another process's.
            if len(lines) + len(line) > select.PIPE_BUF:
                _write_out(lines)
            lines += line
            if self._waiting.empty():
                _write_out(lines)
                time.sleep(_PAUSE_SECONDS)


def _write_out(lines: bytearray) -> None:
    """Not through sys.stderr, whose lock a child could inherit while it is held."""
    with contextlib.suppress(OSError):
        while lines:
            del lines[: os.write(2, lines)]
    lines.clear()


def log_to_stderr() -> None:
    """A process that leaves by os._exit must call logging.shutdown first."""
    handler = _Unhurried()
    handler.setFormatter(_OneLine(for_terminal=sys.stderr.isatty()))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.raiseExceptions = False  # it would write to stderr itself
    # These narrate every command or request; a webhook's address may hold a secret.
    for chatty in ("mail.log", "mail.debug", "httpx"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
