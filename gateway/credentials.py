"""Checks a token for any door, and slows down whoever guesses.

Failures are counted for each client and selector. Past the allowance even the right secret is
refused for a while. A stranger does not know the admin's selector, so their guesses never count
against it, even from the same address, as behind a proxy.
"""

import hmac
import logging
import re
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy.exc import SQLAlchemyError

from gateway.errors import HauberkError
from gateway.events import log_event
from gateway.store.audit import Actor, Audit
from gateway.store.database import Database
from gateway.store.tokens import Role, Token, Tokens, digest_of

GUESSES = 5
PAUSE_SECONDS = 60
_MOST_COUNTED = 10_000
_NOTE_USE_EVERY = timedelta(minutes=5)
_SELECTOR = re.compile(r"hbk_([0-9a-f]{12})_")


class Denied(HauberkError):
    """`status` is HTTP's: 401 for no valid token, 403 for too weak a role, 429 for guessing."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


def check_role(token: Token, role: Role) -> Token:
    if not token.may(role):
        raise Denied(403, f"this needs the {role} role, and the token has {token.role}")
    return token


class Guard:
    """Keep one for each process. Its calls block, and are safe from any thread."""

    def __init__(self, database: Database) -> None:
        self._tokens, self._audit = Tokens(database), Audit(database)
        self._last_known: dict[str, tuple[Token, str] | None] = {}
        # By client and selector: the number of failures, and when they are forgotten.
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}
        self._next_audit = 0.0
        self._lock = threading.Lock()

    def admit(self, text: str, role: Role, client: str = "") -> Token:
        """The token with this text, if it has the role. Raises Denied."""
        if not (text := text.strip()):
            raise Denied(401, "this needs a token; `hauberk tokens create` makes one")
        match = _SELECTOR.match(text)
        found = self._find(match[1]) if match else None
        target = (client, match[1] if match and found else "")
        with self._lock:
            failures, until = self._failures.get(target, (0, 0.0))
            failures *= until > time.monotonic()
            if failures >= GUESSES:
                raise Denied(429, "too many wrong tokens; try again in a minute")
            is_right = found is not None and hmac.compare_digest(found[1], digest_of(text))
            if not is_right:
                self._count(target, failures + 1)
        if not (found and is_right):
            self._report(client)
            raise Denied(401, "the token is wrong or was revoked")
        self._note_use(found[0])
        return check_role(found[0], role)

    def _find(self, selector: str) -> tuple[Token, str] | None:
        try:
            found = self._tokens.find(selector)
        except SQLAlchemyError:
            # A mail server's token must go on working while the store is down.
            if selector not in self._last_known:
                raise
            return self._last_known[selector]
        if found or selector in self._last_known:
            self._last_known[selector] = found
        return found

    def _count(self, target: tuple[str, str], failures: int) -> None:
        self._failures.pop(target, None)
        self._failures[target] = (failures, time.monotonic() + PAUSE_SECONDS)
        if len(self._failures) > _MOST_COUNTED:
            del self._failures[next(iter(self._failures))]

    def _report(self, client: str) -> None:
        log_event("wrong token", logging.WARNING, client=client)
        # Seldom, or a stranger could fill the store.
        if time.monotonic() >= self._next_audit:
            self._next_audit = time.monotonic() + PAUSE_SECONDS
            with suppress(SQLAlchemyError):
                self._audit.record(Actor("(unknown)", "", client), "gave a wrong token")

    def _note_use(self, token: Token) -> None:
        if not token.last_used or datetime.now(UTC) - token.last_used > _NOTE_USE_EVERY:
            with suppress(SQLAlchemyError):
                self._tokens.mark_used(token)
