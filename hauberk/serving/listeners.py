"""The listening sockets. The supervisor keeps them, so none closes when a child is replaced."""

import errno
import logging
import socket
import time
from pathlib import Path

from gateway.endpoint import Endpoint
from gateway.errors import HauberkError
from gateway.events import log_event
from hauberk.serving.doors import DOORS
from hauberk.serving.settings import DEFAULT_HTTP
from hauberk.settings import Settings

# The children of a gateway that was just killed take a moment to let go of its ports.
_PATIENCE_SECONDS = 2.0


class AddressInUse(HauberkError):
    pass


class Listeners:
    def __init__(self, settings: Settings, earlier: "Listeners | None" = None) -> None:
        """Bind every door that is switched on, sharing the sockets that `earlier` has for it."""
        wanted = {name: door.address(settings) for name, door in DOORS.items()}
        self._wanted = {name: address for name, address in wanted.items() if address}
        self._wanted["http"] = settings.serve.http or ""
        self.sockets: dict[str, socket.socket] = {}
        try:
            for name, address in self._wanted.items():
                if earlier and earlier._wanted.get(name) == address:
                    self.sockets[name] = earlier.sockets[name].dup()
                else:
                    self.sockets[name] = _bind(name, address) if address else _bind_default_http()
        except HauberkError:
            self.close()
            raise

    def addresses(self) -> dict[str, str]:
        return {name: bound_address(each) for name, each in self.sockets.items()}

    def close(self, but: tuple[str, ...] = ()) -> None:
        for name, each in self.sockets.items():
            if name not in but:
                each.close()


def bound_address(listener: socket.socket) -> str:
    """Where it really listens, which matters when port 0 was asked for."""
    at = listener.getsockname()
    return str(Endpoint(path=at) if isinstance(at, str) else Endpoint(*at[:2]))


def _bind_default_http() -> socket.socket:
    try:
        return _bind("http", DEFAULT_HTTP, patience=0.5)
    except AddressInUse:
        # Most likely a second gateway, which was given its own SMTP port and should just run.
        log_event(f"{DEFAULT_HTTP} is in use, so HTTP takes a free port", logging.WARNING)
        return _bind("http", "127.0.0.1:0")


def _bind(door: str, address: str, patience: float = _PATIENCE_SECONDS) -> socket.socket:
    endpoint = Endpoint.parse(address)
    deadline = time.monotonic() + patience
    while True:
        try:
            return _bind_unix(endpoint.path) if endpoint.path else _bind_tcp(endpoint)
        except OSError as error:
            problem = f"cannot listen on {address} for {door.upper()}"
            if error.errno != errno.EADDRINUSE:
                raise HauberkError(f"{problem}: {error.strerror or error}") from error
            if time.monotonic() > deadline:
                raise AddressInUse(f"{problem}: the address is already in use") from error
        time.sleep(0.05)


def _bind_tcp(endpoint: Endpoint) -> socket.socket:
    found = socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    # A name such as localhost may also have an IPv6 address on a machine without IPv6.
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    both = endpoint.host == "::" and socket.has_dualstack_ipv6()
    return socket.create_server(
        address, family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=both
    )


def _bind_unix(path: str) -> socket.socket:
    file = Path(path)
    with socket.socket(socket.AF_UNIX) as probe:
        if file.is_socket() and probe.connect_ex(path) == errno.ECONNREFUSED:
            file.unlink()
    listener = socket.create_server(path, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    # The mail server runs as another user. The folder's permissions decide who may connect.
    file.chmod(0o666)
    return listener
