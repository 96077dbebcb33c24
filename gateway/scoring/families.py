"""Finds the class that serves a family. All but the default are found by entry point."""

from importlib import import_module
from typing import Any

from gateway.errors import HauberkError
from gateway.extras import install_command
from gateway.scoring.model import Model

DEFAULT_FAMILY = "window"

# Entry points are written when a package is installed, so a checkout can run ahead of them.
_REINSTALL = "After updating a checkout, run `pip install -e .` in it again"


class MissingExtra(HauberkError):
    """A library that only some families need is not installed."""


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
        raise HauberkError(
            f"no model family is called {family!r}; installed: {known}. {_REINSTALL}"
        )
    try:
        return installed[family].load()
    except (ImportError, AttributeError) as error:
        raise HauberkError(f"the family {family!r} does not load: {error}. {_REINSTALL}") from error


def require(extra: str, *modules: str) -> None:
    """Import the modules of one of our extras, or say how to install it."""
    for module in modules:
        try:
            import_module(module)
        except ImportError as error:
            raise MissingExtra(
                f"this model family needs {module}: run `{install_command(extra)}`"
            ) from error
