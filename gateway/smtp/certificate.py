"""The certificate for STARTTLS, which follows its files."""

import contextlib
import logging
import ssl
from pathlib import Path

from gateway.errors import HauberkError
from gateway.events import log_event


class Certificate:
    def __init__(self, chain: Path, key: Path | None) -> None:
        self._chain, self._key = chain, key
        try:
            self._stamp = self._read_stamp()
            self._context = self._load()
        except OSError as error:
            raise HauberkError(f"smtp.certificate: cannot use {chain}: {error}") from error

    def context(self) -> ssl.SSLContext:
        """Of the files as they are now, or the last that worked while a renewal is half done."""
        with contextlib.suppress(OSError):
            if (stamp := self._read_stamp()) != self._stamp:
                self._stamp = stamp
                self._reload()
        return self._context

    def _reload(self) -> None:
        try:
            self._context = self._load()
            log_event("certificate reloaded")
        except OSError as error:
            log_event("certificate refused; the old one stays", logging.ERROR, error=str(error))

    def _read_stamp(self) -> list[tuple[int, int]]:
        stats = [path.stat() for path in (self._chain, self._key) if path]
        return [(stat.st_ino, stat.st_ctime_ns) for stat in stats]

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # With a password given, an encrypted key is an error and not a prompt.
        context.load_cert_chain(self._chain, self._key, password="")
        return context
