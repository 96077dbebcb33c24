"""The packaged character tables. `training.tables` builds them; each loads on first use."""

import json
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "data"


def load(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.json").read_bytes())


@cache
def translation(name: str) -> dict[int, str]:
    """A table for `str.translate`. It is stored as each replacement with all that it replaces."""
    return {ord(source): plain for plain, sources in load(name).items() for source in sources}
