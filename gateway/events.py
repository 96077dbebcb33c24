"""The log: one line for each event, as JSON for a program and as key=value for a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime

_log = logging.getLogger("hauberk")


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
            return json.dumps(line, default=str)
        lead = [ascii(line.pop(key))[1:-1] for key in ("time", "level", "event")]
        pairs = [f"{key}={json.dumps(value, default=str)}" for key, value in line.items()]
        return " ".join(lead + pairs)


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine(for_terminal=sys.stderr.isatty()))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    # A full disk must not turn each lost line into a traceback.
    logging.raiseExceptions = False
    # These narrate every command or request; a webhook's address may hold a secret.
    for chatty in ("mail.log", "mail.debug", "httpx"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
