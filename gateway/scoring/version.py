"""A model with its calibration and its papers: the immutable unit that is stored and served."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self, cast

import numpy as np
import safetensors.numpy

from gateway.errors import HauberkError
from gateway.message import Channel, Message
from gateway.scoring.calibration import SPAM_THRESHOLD, Calibration
from gateway.scoring.families import DEFAULT_FAMILY, model_class
from gateway.scoring.model import Cascade, Evidence, Floats, Model, Monotone, SecondOpinion

FORMAT_VERSION = 1
# Raised when a change to reading or folding would make older weights score wrongly.
READER_VERSION = 2


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class BadVersion(HauberkError):
    """A stored version is damaged, or does not fit this release."""


@dataclass(frozen=True, slots=True)
class Manifest:
    family: str
    calibration: Mapping[Channel, Calibration]
    hardened: bool = False
    parent: str | None = None
    data_fingerprint: str = ""
    seed: int = 0
    metrics: Mapping[str, Any] = field(default_factory=dict)
    created: str = field(default_factory=_now)
    format_version: int = FORMAT_VERSION
    reader_version: int = READER_VERSION
    # Both are filled in by Version.seal.
    name: str = ""
    sha256: str = ""

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            fields = json.loads(text)
            if (
                fields["format_version"] > FORMAT_VERSION
                or fields["reader_version"] > READER_VERSION
            ):
                raise BadVersion(f"model {fields['name']} needs a later release of Hauberk")
            fields["calibration"] = {
                channel: Calibration(**line) for channel, line in fields["calibration"].items()
            }
            return cls(**fields)
        except (ValueError, KeyError, TypeError) as error:
            raise BadVersion(f"a model's manifest is damaged: {error}") from error


@dataclass(frozen=True, slots=True)
class Version:
    manifest: Manifest
    model: Model

    @classmethod
    def seal(cls, manifest: Manifest, model: Model) -> Self:
        """Name a fitted model by its content, so that a repeated run gives the same name."""
        checksum = hashlib.sha256(_serialise(model)).hexdigest()
        content = repr((checksum, sorted(manifest.calibration.items()), manifest.parent))
        name = f"{manifest.family}-{hashlib.sha256(content.encode()).hexdigest()[:10]}"
        return cls(replace(manifest, name=name, sha256=checksum), model)

    @classmethod
    def load(cls, manifest_json: str, weights: bytes) -> Self:
        manifest = Manifest.from_json(manifest_json)
        if manifest.reader_version < READER_VERSION:
            raise BadVersion(
                f"model {manifest.name} was fitted to an earlier way of reading mail: "
                "run `hauberk models adopt-starter`, then `hauberk harden`"
            )
        if hashlib.sha256(weights).hexdigest() != manifest.sha256:
            raise BadVersion(f"model {manifest.name} is damaged: its checksum does not match")
        arrays = safetensors.numpy.load(weights)
        return cls(manifest, model_class(manifest.family).from_arrays(arrays))

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def second(self) -> SecondOpinion | None:
        return getattr(self.model, "second", None)

    @property
    def fast(self) -> "Version":
        """Scores under this version's name, with no second opinion. It is not for storing."""
        return Version(self.manifest, cast(Cascade, self.model).fast) if self.second else self

    def fast_alone(self) -> "Version":
        """A cascade's fast half as a version of its own."""
        return Version.seal(self.child_manifest(DEFAULT_FAMILY), self.fast.model)

    def child_manifest(self, family: str) -> Manifest:
        """For a version with the same fast model, which has learned what this one has."""
        return replace(self.manifest, family=family, parent=self.name, created=_now())

    def weights(self) -> bytes:
        return _serialise(self.model)

    def scores(self, messages: Sequence[Message]) -> Floats:
        """Points for each message. SPAM_THRESHOLD and above is spam."""
        margins = np.asarray(self.model.margins(messages), dtype=np.float64)
        channels = [message.channel for message in messages]
        for channel in set(channels):
            rows = [row for row, each in enumerate(channels) if each == channel]
            margins[rows] = self.manifest.calibration[channel].points(margins[rows])
        if second := self.second:
            for row, message in enumerate(messages):
                if self.escalates(message, margins[row]):
                    margins[row] = second.revised(message, margins[row])
        return margins

    def escalates(self, message: Message, fast_points: float) -> bool:
        """Whether a second opinion is asked. Against a proof it never is."""
        return bool(
            self.second
            and self.second.is_wanted(message, fast_points)
            and not (fast_points >= SPAM_THRESHOLD and self.is_padding_proof(message))
        )

    def evidence(self, message: Message) -> list[Evidence]:
        """What decided the score, in points."""
        slope = self.manifest.calibration[message.channel].slope
        found = [Evidence(e.kind, e.text, e.weight * slope) for e in self.model.evidence(message)]
        if self.second:
            change = self.scores([message]) - self.fast.scores([message])
            return with_second_opinion(found, float(change[0]))
        return found

    def is_padding_proof(self, message: Message) -> bool:
        """Whether the message stays spam whatever words are added before or after its body."""
        if not isinstance(self.model, Monotone):
            return False
        floor = np.array(self.model.padding_floor(message))
        return bool(self.manifest.calibration[message.channel].points(floor) >= SPAM_THRESHOLD)


def with_second_opinion(evidence: Sequence[Evidence], change: float) -> list[Evidence]:
    said = [Evidence("signal", "second-opinion", change)] if change else []
    return sorted([*evidence, *said], key=lambda item: -abs(item.weight))


def _serialise(model: Model) -> bytes:
    return safetensors.numpy.save(dict(model.to_arrays()))
