"""Why a pretrained model did not load. This imports no model library."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gateway.errors import HauberkError


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    # The loaders share no base class for a missing, forbidden or damaged file.
    except Exception as error:
        cause = load_failure(name, error)
        raise HauberkError(f"the pretrained model {name} did not load: {cause}") from error


def load_failure(name: str, error: Exception) -> str:
    """The libraries take a mistyped folder for a hub's name, and complain of its spelling."""
    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        return "there is no such folder"
    return str(error).partition("\n")[0]
