"""The next hop of a gateway that has no other: a Maildir."""

import asyncio
import os
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from gateway.delivery.hop import Extensions
from gateway.envelope import Envelope
from gateway.reply import Reply


class MaildirHop:
    replies_per_recipient = False

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def begin(self, envelope: Envelope) -> "_Delivery":
        return _Delivery(self._folder, envelope)

    async def extensions(self) -> Extensions:
        return {"8BITMIME": "", "SMTPUTF8": ""}

    def close(self) -> None:
        pass


class _Delivery:
    def __init__(self, folder: Path, envelope: Envelope) -> None:
        self._folder = folder
        self._sender = envelope.sender
        self._recipients = list(envelope.recipients)

    async def add_recipient(self, recipient: str, parameters: Mapping[str, str]) -> Reply:
        self._recipients.append(recipient)
        return Reply(250, "2.1.5 OK")

    async def commit(self, content: bytes, *, partly: bool = False) -> dict[str, Reply]:
        # The envelope would otherwise be lost here (RFC 5321 4.4, RFC 9228).
        lines = [f"Return-Path: <{self._sender}>\r\n"]
        lines += [f"Delivered-To: {recipient}\r\n" for recipient in self._recipients]
        try:
            name = await asyncio.to_thread(self._write, "".join(lines).encode(), content)
            reply = Reply(250, f"2.0.0 Delivered to the Maildir as {name}")
        except OSError as error:
            reply = Reply(451, f"4.3.0 The Maildir cannot be written: {error.strerror}")
        return dict.fromkeys(self._recipients, reply)

    def abort(self) -> None:
        pass

    def _write(self, *parts: bytes) -> str:
        for each in ("tmp", "new", "cur"):
            (self._folder / each).mkdir(mode=0o700, parents=True, exist_ok=True)
        name = f"{time.time():.6f}.{uuid.uuid4().hex}.hauberk"
        draft = self._folder / "tmp" / name
        try:
            with draft.open("xb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(self._folder / "new" / name)
        finally:
            draft.unlink(missing_ok=True)
        # The name must be as durable as the content. The standard library's Maildir skips this.
        folder = os.open(self._folder / "new", os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return name
