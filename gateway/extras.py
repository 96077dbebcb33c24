"""How to add one of Hauberk's optional parts to this installation."""

import shlex
import sys
from importlib.util import find_spec


def install_command(extra: str) -> str:
    """It names the extra's libraries: on a package index, "hauberk" may be a stranger's."""
    # Imported here because reading package metadata slows every cold start.
    from importlib.metadata import distributions

    declared = [each for found in distributions(name="hauberk") for each in found.requires or ()]
    marker = f"; extra == '{extra}'"
    libraries = {each.removesuffix(marker) for each in declared if each.endswith(marker)}
    # uv makes environments without pip.
    installer = (
        [sys.executable, "-m", "pip", "install"]
        if find_spec("pip")
        else ["uv", "pip", "install", "--python", sys.executable]
    )
    # A checkout that was never installed, or has run ahead of its installation, declares none.
    return shlex.join([*installer, *(sorted(libraries) or [f".[{extra}]"])])
