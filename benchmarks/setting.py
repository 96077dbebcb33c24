"""The messages and the two models that every table shares."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random

import gateway
from gateway.message import Channel, Reader
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.version import Version
from hardening.attacks import Attack
from hardening.attacks.spreading import spread_over
from hardening.loop import harden
from training.examples import Example
from training.fitting import fit_version
from training.reference import MAIL_SETS, SMS_SETS, read_split
from training.splits import with_sides

READER = Reader()
_ATTACKERS_HAM = 1000


@dataclass
class Setting:
    train: list[Example]
    held_out: list[Example]
    models: dict[str, Version]  # "baseline" and "hardened"
    messages: int
    seed: int
    cache: Path
    jobs: int
    _caught: dict[tuple[str, Channel], list[Example]] = field(default_factory=dict)

    def of(self, channel: Channel, spam: bool) -> list[Example]:
        return [e for e in self.held_out if e.message.channel == channel and e.spam == spam]

    def caught(self, version: Version, channel: Channel) -> list[Example]:
        if (version.name, channel) not in self._caught:
            spam = self.of(channel, spam=True)
            scores = version.scores([each.message for each in spam])
            flagged = [e for e, score in zip(spam, scores, strict=True) if score >= SPAM_THRESHOLD]
            self._caught[version.name, channel] = flagged
        return self._caught[version.name, channel]

    def targets(self, version: Version, channel: Channel, attack: Attack) -> list[Example]:
        """The first caught messages that the attack applies to. All cells share one order."""
        caught = self.caught(version, channel)
        return [each for each in caught if attack.applies_to(each.message)][: self.messages]

    def attackers_ham(self, channel: Channel) -> list[Example]:
        own = (e for e in self.train if e.message.channel == channel and e.side == "training")
        return [each for each in own if not each.spam][:_ATTACKERS_HAM]


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def digest(pieces: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(p).digest() for p in pieces)).hexdigest()[:16]


@cache
def code_digest() -> bytes:
    """Part of every cache key, so that no result outlives the code and tables that made it."""
    root = Path(gateway.__file__).parent.parent
    folders = ("gateway/message", "gateway/scoring", "training", "hardening", "benchmarks/evasion")
    paths = (path for folder in folders for path in (root / folder).rglob("*"))
    files = sorted(path for path in paths if path.suffix in (".py", ".json", ".safetensors"))
    return digest(path.read_bytes() for path in files).encode()


@cache
def read_corpora(corpora: Path, split: str, seed: int) -> tuple[list[Example], list[Example]]:
    """Messages to learn from and held-out ones. "validation" reads no test file."""
    train = with_sides(_read(corpora, "train"))
    if split == "test":
        held_out = _read(corpora, "test")
    else:
        held_out = [each for each in train if each.side == "gate"]
        train = [each for each in train if each.side != "gate"]
    return Random(seed).sample(train, len(train)), Random(seed).sample(held_out, len(held_out))


def load_version(manifest: Path) -> Version:
    weights = manifest.with_suffix(".safetensors").read_bytes()
    return Version.load(manifest.read_text(encoding="utf-8"), weights)


def built_version(kind: str, train: Sequence[Example], seed: int, folder: Path) -> Version:
    fits: dict[str, Callable[[], Version]] = {
        "baseline": lambda: fit_version(train, seed=seed),
        "hardened": lambda: harden(train, parent=None, reader=READER, seed=seed).version,
    }
    key = digest([code_digest(), b"%d" % seed, *(each.raw for each in train)])
    manifest = folder / f"{kind}-{key}.json"
    if not manifest.exists():
        progress(f"Building {manifest}")
        with spread_over(os.cpu_count()):
            version = fits[kind]()
        manifest.with_suffix(".safetensors").write_bytes(version.weights())
        manifest.write_text(version.manifest.to_json(), encoding="utf-8")
    return load_version(manifest)


def _read(corpora: Path, split: str) -> list[Example]:
    return [e for name in MAIL_SETS + SMS_SETS for e in read_split(corpora, name, split, READER)]
