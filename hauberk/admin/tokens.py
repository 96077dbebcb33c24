"""Making and revoking tokens."""

from dataclasses import dataclass

from gateway.store.audit import Actor, Audit
from gateway.store.tokens import Role, Token, Tokens
from hauberk.site import Site

ROLE_SUMMARIES: dict[Role, str] = {
    "scan": "judges messages",
    "learn": "judges and learns messages",
    "read": "sees pages and metrics, but no message bodies, and changes nothing",
    "admin": "does everything",
}


@dataclass(frozen=True, slots=True)
class NewToken:
    id: str
    name: str
    role: Role
    token: str  # shown this once


def create(site: Site, actor: Actor, name: str, role: Role) -> NewToken:
    made, text = Tokens(site.database).create(name, role)
    Audit(site.database).record(actor, "created a token", f"{made.name} ({role})")
    return NewToken(made.id, made.name, role, text)


def revoke(site: Site, actor: Actor, id_or_name: str) -> Token:
    token = Tokens(site.database).revoke(id_or_name)
    Audit(site.database).record(actor, "revoked a token", f"{token.name} ({token.role})")
    return token
