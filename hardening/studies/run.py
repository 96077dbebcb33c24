"""One run of a study: its data, and the checkpoints that let it resume."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import safetensors.numpy
from safetensors import SafetensorError

from gateway.errors import HauberkError
from gateway.message import Reader
from gateway.scoring.version import BadVersion, Version
from hardening.report.files import write_whole
from training.examples import Example

Key = Mapping[str, Any]
S = TypeVar("S")
T = TypeVar("T")


def stored(checkpoint: Path) -> Any:
    """None if there is none, or if a power cut left it short."""
    try:
        return json.loads(checkpoint.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


@dataclass(frozen=True)
class Run:
    """A checkpoint is found again only for the same data, seed, form, release, name and key.

    So a step's key must hold every other option that its result depends on.
    """

    examples: Sequence[Example]
    reader: Reader
    folder: Path
    quick: bool = False
    seed: int = 0
    progress: Callable[[str], None] = lambda _text: None

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for each in self.examples:
            digest.update(b"%d %s %d " % (each.spam, each.message.channel.encode(), len(each.raw)))
            digest.update(each.raw)
        return digest.hexdigest()[:16]

    def step(self, name: str, key: Key, compute: Callable[[], T]) -> T:
        """The result of `compute`, which must be JSON. It comes back as JSON reads it."""
        path = self.checkpoint(name, key, ".json")
        if (result := stored(path)) is None:
            self.progress(name)
            write_whole(path, json.dumps(compute()))
            result = stored(path)
        return cast(T, result)

    def model(self, name: str, key: Key, fit: Callable[[], Version]) -> Version:
        """A step whose result is a model."""
        weights = self.checkpoint(name, key, ".safetensors")

        def fit_and_save() -> str:
            fitted = fit()
            weights.write_bytes(fitted.weights())
            return fitted.manifest.to_json()

        return self._with_file(
            name, key, fit_and_save, lambda manifest: Version.load(manifest, weights.read_bytes())
        )

    def arrays(self, name: str, key: Key, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """A step whose result is named NumPy arrays."""
        path = self.checkpoint(name, key, ".safetensors")
        return self._with_file(
            name,
            key,
            lambda: path.write_bytes(safetensors.numpy.save(compute())),
            lambda _size: safetensors.numpy.load_file(path),
        )

    def _with_file(self, name: str, key: Key, save: Callable[[], S], load: Callable[[S], T]) -> T:
        """A step is done again if its file was lost or damaged."""
        record = self.step(name, key, save)
        try:
            return load(record)
        except (FileNotFoundError, BadVersion, SafetensorError):
            self.checkpoint(name, key, ".json").unlink()
            return load(self.step(name, key, save))

    def checkpoint(self, name: str, key: Key, suffix: str) -> Path:
        whole = [version("hauberk"), self.fingerprint, self.quick, self.seed, name, key]
        digest = hashlib.sha256(json.dumps(whole, sort_keys=True, default=str).encode())
        readable = "-".join("".join(c if c.isalnum() else " " for c in name.lower()).split())
        folder = self.folder / "checkpoints"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{readable[:80]}.{digest.hexdigest()[:16]}{suffix}"

    def check_resumable(self) -> None:
        """The same messages may have been read, or grouped into sides, in another way."""
        reading = json.dumps(asdict(self.reader), default=sorted)
        digest = hashlib.sha256(" ".join([reading, *(e.group for e in self.examples)]).encode())
        if self.step("Checking the checkpoints", {}, digest.hexdigest) != digest.hexdigest():
            raise HauberkError(
                f"the checkpoints in {self.folder} were made with other settings for reading mail, "
                "or other groups of near-duplicates: pass --fresh, or another --out"
            )

    def forget(self) -> None:
        """Delete the checkpoints, and nothing else: the folder may be one of the user's own."""
        for path in self.folder.glob(f"checkpoints/*.{'[0-9a-f]' * 16}.*"):
            path.unlink()
