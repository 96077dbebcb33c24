"""The [smtp] section."""

import re
import socket
import ssl
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from gateway.addresses import Networks, Pattern
from gateway.endpoint import Address, Endpoint
from gateway.section import Section

LOOPBACK = (ip_network("127.0.0.0/8"), ip_network("::1"))


class HopSettings(Section):
    address: Address = Field(description="HOST:PORT, or unix:/path.")
    fallback: Address | None = Field(
        default=None, description="Used while `address` cannot be reached."
    )
    protocol: Literal["smtp", "lmtp"] = Field(
        default="smtp", description="What the next hop speaks."
    )
    tls: Literal["auto", "none", "starttls", "implicit"] = Field(
        default="auto",
        description='"starttls" and "implicit" require TLS and verify the certificate. "auto" '
        "encrypts without verifying when a hop on another machine offers STARTTLS.",
    )
    ca_file: Path | None = Field(
        default=None, description="Authorities to trust in place of the system's."
    )
    tls_name: str | None = Field(
        default=None, description="The name to verify, if not the address's host."
    )
    username: str | None = Field(default=None, description="Log in with AUTH. Needs verified TLS.")
    password: SecretStr | None = Field(default=None, description="The password for `username`.")
    client_info: Literal["xforward", "xclient", "proxy", "none"] = Field(
        default="xforward",
        description="How the next hop learns of the real client. XFORWARD is sent if it is "
        "offered; the other two must work, or mail is deferred.",
    )
    connections: int = Field(
        default=20, ge=1, description="The most that one worker opens to this hop."
    )
    # RFC 5321 4.5.3.2.6 asks for ten minutes, which is also all that our own client gives us.
    timeout: float = Field(
        default=540, gt=0, description="Seconds to wait for the reply to a message's content."
    )
    command_timeout: float = Field(
        default=30,
        gt=0,
        description="Seconds to wait for the greeting and for any other reply, up to `timeout`.",
    )

    @property
    def patience(self) -> float:
        """Before the content, where giving up is safe."""
        return min(self.timeout, self.command_timeout)

    @property
    def verifies(self) -> bool:
        return self.tls in ("starttls", "implicit")

    @model_validator(mode="after")
    def _keeps_the_password_safe(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if not self.verifies and (self.username or self.ca_file or self.tls_name):
            raise ValueError('username, ca_file and tls_name need tls = "starttls" or "implicit"')
        return self

    @field_validator("ca_file")
    @classmethod
    def _holds_certificates(cls, path: Path | None) -> Path | None:
        try:
            if path:
                ssl.create_default_context(cafile=path)
        except OSError as error:
            raise ValueError(f"cannot use {path}: {error}") from error
        return path


def _address_alone(value: object) -> object:
    return {"address": value} if isinstance(value, str) else value


Hop = Annotated[HopSettings, BeforeValidator(_address_alone)]


class SmtpSettings(Section):
    listen: Address = Field(default="127.0.0.1:10025", description="Where the relay listens.")
    hostname: str = Field(
        default_factory=socket.gethostname,
        description="Our name in greetings and in Received. If not set, the machine's.",
    )
    upstream: Hop | None = Field(
        default=None,
        description="The next hop. Without one, mail goes to Maildir in the state folder.",
    )
    routes: dict[Pattern, Hop] = Field(
        default={}, description="Other next hops, by recipient domain."
    )
    domains: frozenset[Pattern] = Field(
        default=frozenset(),
        description="Anyone may send to these. .example.org means its subdomains.",
    )
    trusted_networks: Networks = Field(
        default=(), description="Clients that may send to any domain."
    )
    forwarders: Networks = Field(
        default=LOOPBACK, description="MTAs in front, which may use XFORWARD."
    )
    proxies: Networks = Field(
        default=(), description="Load balancers, which must send a PROXY header."
    )
    behind: Literal["nothing", "proxy_filter", "speed_adjust", "content_filter"] = Field(
        default="nothing", description="How a Postfix among the forwarders hands mail over."
    )
    certificate: Path | None = Field(default=None, description="A PEM chain. Switches STARTTLS on.")
    key: Path | None = Field(
        default=None, description="Its private key, if that is in another file."
    )
    require_tls: bool = Field(default=False, description="Refuse mail until STARTTLS.")
    max_recipients: int = Field(default=1000, ge=1, description="Recipients of one message.")
    max_connections: int = Field(default=2000, ge=1, description="Clients of one worker.")
    max_connections_per_client: int = Field(
        default=50,
        ge=1,
        description="From one address to one worker. Trusted networks and forwarders are exempt.",
    )
    max_errors: int = Field(
        default=20, ge=1, description="Refused commands before a client is dropped."
    )
    idle_timeout: float = Field(
        default=300, gt=0, description="Seconds that a client may stay silent."
    )

    @property
    def unguarded(self) -> bool:
        """Whether every client may send to every domain, which is safe on loopback only."""
        return not self.domains and not self.trusted_networks

    @field_validator("hostname")
    @classmethod
    def _is_a_host_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9._-]+", name):
            raise ValueError("must be a host name in ASCII")
        return name

    @field_validator("trusted_networks", "forwarders", "proxies")
    @classmethod
    def _is_not_everyone(cls, networks: Networks) -> Networks:
        if any(network.prefixlen == 0 for network in networks):
            raise ValueError("trusting every address would make an open relay")
        return networks

    @model_validator(mode="after")
    def _is_no_open_relay(self) -> Self:
        if self.unguarded and (self.proxies or not Endpoint.parse(self.listen).is_local):
            raise ValueError(
                f"taking mail from other machines on {self.listen} would make an open relay; "
                "set smtp.domains or smtp.trusted_networks first"
            )
        return self

    @model_validator(mode="after")
    def _has_a_certificate(self) -> Self:
        if self.certificate is None and (self.require_tls or self.key):
            raise ValueError("require_tls and key need a certificate")
        return self
