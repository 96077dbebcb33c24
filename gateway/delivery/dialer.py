"""Opens a connection that is ready for MAIL: PROXY header, greeting, TLS, AUTH and XCLIENT."""

import asyncio
import base64
import ssl
from functools import cached_property

from gateway.addresses import parse_ip
from gateway.delivery.connection import Answer, Connection, HopFailure
from gateway.endpoint import Endpoint
from gateway.envelope import Client
from gateway.smtp.forwarding import client_commands
from gateway.smtp.settings import HopSettings
from gateway.smtp.trace import address_literal

_CONNECT_SECONDS = 15


class Dialer:
    def __init__(self, settings: HopSettings, hostname: str, instance: str) -> None:
        self._settings = settings
        self._hostname = hostname
        self._instance = instance

    async def dial(self, endpoint: Endpoint, client: Client) -> Connection:
        connection = Connection(self._settings.patience)
        try:
            async with asyncio.timeout(min(_CONNECT_SECONDS, connection.timeout)):
                await self._connect(connection, endpoint, client)
            try:
                await self._introduce(connection, endpoint, client)
            except BaseException:
                connection.abort()
                raise
        except TimeoutError:
            raise HopFailure("it did not answer in time") from None
        except ssl.SSLError as error:
            raise HopFailure(f"TLS failed: {error}") from error
        except OSError as error:
            raise HopFailure(error.strerror or str(error) or type(error).__name__) from error
        return connection

    async def _connect(self, connection: Connection, endpoint: Endpoint, client: Client) -> None:
        loop = asyncio.get_running_loop()
        if endpoint.path:
            await loop.create_unix_connection(lambda: connection, endpoint.path)
        else:
            await loop.create_connection(lambda: connection, endpoint.host, endpoint.port)
        if self._settings.client_info == "proxy":
            connection.transport.write(_proxy_header(connection, client))

    async def _introduce(self, connection: Connection, endpoint: Endpoint, client: Client) -> None:
        settings = self._settings
        name = settings.tls_name or endpoint.host or "localhost"
        if settings.tls == "implicit":
            await connection.start_tls(self._tls, name)
        greeting = await connection.answers(connection.timeout)
        if not greeting:
            raise HopFailure(connection.failure)
        if self._instance in str(_expect(greeting[0], 220, "the connection")):
            raise HopFailure("it is this gateway itself, which would be a mail loop")
        await self._hello(connection)
        may_encrypt = settings.tls == "auto" and not endpoint.is_local
        if settings.tls == "starttls" or (may_encrypt and "STARTTLS" in connection.extensions):
            (answer,) = await connection.ask(["STARTTLS"])
            # To "auto", a hop that refuses is like one that does not offer (RFC 3207 4).
            if settings.verifies or answer.code < 400:
                _expect(answer, 220, "STARTTLS")
                await connection.start_tls(self._tls, name)
                await self._hello(connection)
        if settings.client_info == "xclient" and client.address:
            await self._impersonate(connection, client)
        if settings.username is not None and settings.password is not None:
            await _log_in(connection, settings.username, settings.password.get_secret_value())

    async def _hello(self, connection: Connection, name: str = "") -> None:
        # A name must be fully qualified (RFC 5321 4.1.4). A hop that checks would bounce all mail.
        name = name or (self._hostname if "." in self._hostname else _own_literal(connection))
        verb = "LHLO" if self._settings.protocol == "lmtp" else "EHLO"
        (answer,) = await connection.ask([f"{verb} {name}"])
        if answer.code >= 500 and verb == "EHLO":
            (answer,) = await connection.ask([f"HELO {name}"])
        offered = (line.upper().partition(" ") for line in _expect(answer, 250, verb).lines[1:])
        connection.extensions = {keyword: argument for keyword, _, argument in offered}

    async def _impersonate(self, connection: Connection, client: Client) -> None:
        attributes = connection.extensions.get("XCLIENT", "").split()
        if "ADDR" not in attributes:
            raise HopFailure("it does not offer XCLIENT to us")
        for command in client_commands("XCLIENT", client, attributes):
            _expect((await connection.ask([command]))[0], 220, "XCLIENT")
        await self._hello(connection, client.helo)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        if self._settings.verifies:
            return ssl.create_default_context(cafile=self._settings.ca_file)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context


async def _log_in(connection: Connection, username: str, password: str) -> None:
    def encoded(text: str) -> str:
        return base64.b64encode(text.encode()).decode()

    mechanisms = connection.extensions.get("AUTH", "").split()
    if "PLAIN" in mechanisms:
        steps = [("AUTH PLAIN " + encoded(f"\0{username}\0{password}"), 235)]
    elif "LOGIN" in mechanisms:
        steps = [("AUTH LOGIN", 334), (encoded(username), 334), (encoded(password), 235)]
    else:
        raise HopFailure("it offers neither AUTH PLAIN nor AUTH LOGIN")
    for command, code in steps:
        _expect((await connection.ask([command]))[0], code, "our login")


def _expect(answer: Answer, code: int, what: str) -> Answer:
    # Even a 5xx here is a fault of the set-up and not of the message, so the sender must retry.
    if answer.code != code:
        raise HopFailure(f"it refused {what}: {answer}")
    return answer


def _ends(connection: Connection) -> tuple[tuple[str, int], tuple[str, int]]:
    """Our address and the hop's."""
    ours, theirs = map(connection.transport.get_extra_info, ("sockname", "peername"))
    return (ours, theirs) if isinstance(ours, tuple) else (("127.0.0.1", 25), ("127.0.0.1", 25))


def _own_literal(connection: Connection) -> str:
    return address_literal(_ends(connection)[0][0].partition("%")[0])


def _proxy_header(connection: Connection, client: Client) -> bytes:
    """Version 1, in which both addresses are of one family."""
    ours, theirs = _ends(connection)
    source = parse_ip(client.address) or parse_ip(ours[0])
    target = parse_ip(theirs[0])
    assert source is not None and target is not None
    if target.version != source.version:
        target = parse_ip("127.0.0.1" if source.version == 4 else "::1")
    port = client.port or ours[1]
    return f"PROXY TCP{source.version} {source} {target} {port} {theirs[1]}\r\n".encode()
