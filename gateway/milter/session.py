"""Gathers what the mail server tells of a client and of each of its messages. Pure."""

import io
from dataclasses import dataclass, field, replace

from gateway.envelope import Client, Envelope
from gateway.milter.wire import Header
from gateway.plug import BadRequest

# What still applies when a held copy is sent later.
_PASSED_ON = ("BODY", "SMTPUTF8", "RET", "ENVID", "NOTIFY", "ORCPT")
_UNSAFE = bytes((*range(33), *range(127, 256), *b"()\\"))


@dataclass(slots=True)
class Mail:
    client: Client
    sender: str
    parameters: dict[str, str]
    # Bytes left before the size limit. Once it is negative, the rest is not kept.
    room: int
    colon: bytes
    queue_id: str = ""
    recipients: dict[str, dict[str, str]] = field(default_factory=dict)
    # Each recipient exactly as given, which is how the mail server knows it.
    spellings: list[tuple[str, bytes]] = field(default_factory=list)
    headers: list[Header] = field(default_factory=list)
    _content: io.BytesIO = field(default_factory=io.BytesIO)

    @property
    def envelope(self) -> Envelope:
        recipients = self.recipients
        return Envelope(self.sender, (*recipients,), self.client, self.parameters, recipients)

    @property
    def is_whole(self) -> bool:
        return self.room >= 0

    def add_header(self, data: bytes) -> None:
        if self.room >= 0:
            self.room -= len(data)
            name, _, value = data.removesuffix(b"\0").partition(b"\0")
            self.headers.append((name, value))

    def add_body(self, data: bytes) -> None:
        if not self._content.tell():
            head = b"".join([name + self.colon + value + b"\n" for name, value in self.headers])
            self._content.write(head.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") + b"\r\n")
        if self.room >= 0:
            self.room -= len(data)
            self._content.write(data)

    def content(self) -> bytes:
        """Once the end of the message has come."""
        return self._content.getvalue()


class Session:
    def __init__(self, size_limit: int, *, keeps_space: bool) -> None:
        self.mail: Mail | None = None
        self._colon = b":" if keeps_space else b": "
        self._size_limit = size_limit
        self._client = Client(via_trusted_hop=True)
        self._logged_in = False

    def note(self, command: bytes, data: bytes) -> None:
        match command:
            case b"L":
                self._mail_in_progress().add_header(data)
            case b"D":
                self._note_macros(data)
            case b"B" | b"E":
                self._mail_in_progress().add_body(data)
            case b"R":
                mail, (recipient, parameters) = self._mail_in_progress(), _path(data)
                mail.recipients[recipient] = parameters
                mail.spellings.append((recipient, data.partition(b"\0")[0]))
            case b"C":
                self._client = _client(data)
            case b"H":
                self._client = replace(self._client, helo=_word(data.rstrip(b"\0")))
            case b"M":
                client = replace(self._client, authenticated=self._logged_in)
                self.mail = Mail(client, *_path(data), self._size_limit, self._colon)
                self._logged_in = False
            case b"A" | b"K":
                self.mail = None

    def _mail_in_progress(self) -> Mail:
        if self.mail is None:
            raise BadRequest("a message came without its sender")
        return self.mail

    def _note_macros(self, data: bytes) -> None:
        if data[:1] == b"M":
            self._logged_in = bool(_macro(data, b"auth_authen"))
        # Postfix repeats the queue id before every header.
        elif self.mail and not self.mail.queue_id:
            self.mail.queue_id = _word(_macro(data, b"i"))


def _macro(data: bytes, name: bytes) -> bytes:
    """After the step's letter come names and values in turn. A name may come in braces."""
    words = data[1:].split(b"\0")
    macros = dict(zip(words[::2], words[1::2], strict=False))
    return macros.get(b"{%b}" % name) or macros.get(name, b"")


def _client(data: bytes) -> Client:
    name, _, rest = data.partition(b"\0")
    has_address = rest[:1] in (b"4", b"6")
    address = _word(rest[3:].rstrip(b"\0")).removeprefix("IPv6:") if has_address else ""
    port = int.from_bytes(rest[1:3]) if has_address else 0
    # A client without a name is called by its address in brackets.
    known = "" if name.startswith(b"[") else _word(name)
    return Client(address, port, known, via_trusted_hop=True)


def _path(data: bytes) -> tuple[str, dict[str, str]]:
    path, *words = data.rstrip(b"\0").decode(errors="replace").split("\0")
    address = path.strip().removeprefix("<").removesuffix(">")
    if address.startswith("@"):  # a source route (RFC 5321 4.1.2)
        address = address.partition(":")[2]
    pairs = (word.partition("=") for word in words if word.isprintable())
    parameters = {key.upper(): value for key, _, value in pairs if key.upper() in _PASSED_ON}
    return "".join(filter(str.isprintable, address)), parameters


def _word(data: bytes) -> str:
    """Safe to put into a Received field."""
    return data[:255].translate(None, _UNSAFE).decode()
