"""The registry as an admin sees it."""

from dataclasses import asdict, dataclass
from typing import Any

from gateway.store.database import Database
from gateway.store.models import Registry


@dataclass(frozen=True, slots=True)
class ListedModel:
    name: str
    family: str
    active: bool
    roles: tuple[str, ...]  # any of "active", "previous" and "anchor"
    hardened: bool
    created: str
    parent: str | None


def list_models(database: Database) -> list[ListedModel]:
    """Oldest first."""
    registry = Registry(database)
    holders = {
        "active": registry.active_name(),
        "previous": registry.previous_name(),
        "anchor": registry.anchor_name(),
    }
    return [
        ListedModel(
            name=each.name,
            family=each.family,
            active=each.name == holders["active"],
            roles=tuple(role for role, name in holders.items() if name == each.name),
            hardened=each.hardened,
            created=each.created,
            parent=each.parent,
        )
        for each in registry.manifests()
    ]


def describe_model(database: Database, name: str | None = None) -> dict[str, Any]:
    """A model's manifest and activations, after checking that its weights are whole."""
    registry = Registry(database)
    active = registry.active_name()
    name = name or active
    return {
        "name": name,
        "active": name == active,
        **asdict(registry.load(name).manifest),
        "activations": [asdict(each) for each in registry.history() if each.name == name],
    }
