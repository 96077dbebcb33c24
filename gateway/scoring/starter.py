"""The version that ships in the package."""

from pathlib import Path

from gateway.scoring.version import Version

FOLDER = Path(__file__).parent / "data"
MANIFEST = FOLDER / "starter.json"
WEIGHTS = FOLDER / "starter.safetensors"


def load_starter() -> Version:
    return Version.load(MANIFEST.read_text(encoding="utf-8"), WEIGHTS.read_bytes())
