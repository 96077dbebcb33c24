"""Finds the class that serves a family. All but the default are found by entry point."""

from typing import Any

from gateway.errors import HauberkError
from gateway.scoring.model import Model

DEFAULT_FAMILY = "window"


def model_class(family: str) -> type[Model]:
    if family == DEFAULT_FAMILY:
        from gateway.scoring.window_model import WindowModel

        return WindowModel
    found: type[Model] = load_plugin("hauberk.models", family)
    return found


def load_plugin(group: str, family: str) -> Any:
    # Imported here because reading package metadata slows every cold start.
    from importlib.metadata import entry_points

    installed = entry_points(group=group)
    if family not in installed.names:
        known = ", ".join(sorted({DEFAULT_FAMILY, *installed.names}))
        raise HauberkError(f"no model family is called {family!r}; installed: {known}")
    return installed[family].load()
