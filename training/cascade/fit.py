"""The cascade as a family, and a second opinion for a model that has none."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.numpy

from gateway.errors import HauberkError
from gateway.message import CHANNELS, Message
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.families import DEFAULT_FAMILY, require
from gateway.scoring.model import Model
from gateway.scoring.version import Manifest, Version
from gateway.scoring.window_model import WindowModel
from training.calibrating import calibrate
from training.cascade.encoder import Encoder, shared_encoder
from training.cascade.heads import Scored, fit_second
from training.cascade.model import FAMILY, CascadeModel, Second, heads_from_arrays
from training.examples import Example
from training.families import fit_function
from training.fitting import calibration_ham

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STARTER_HEADS = Path(__file__).with_name("starter.safetensors")


def fit(
    examples: Sequence[Example],
    *,
    held_out_ham: Sequence[Message],
    parent: Model | None,
    seed: int,
    hardened: bool,
    pretrained: str | None = None,
) -> CascadeModel:
    if isinstance(parent, CascadeModel):
        start, parent = parent.second, parent.fast
    else:
        start = Second(load_encoder(pretrained), {})
    fast = fit_function(DEFAULT_FAMILY)(
        examples, held_out_ham=held_out_ham, parent=parent, seed=seed, hardened=hardened
    )
    assert isinstance(fast, WindowModel)
    # The same calibration as the version is about to get.
    calibration = {
        channel: calibrate(channel, fast.margins([m for m in held_out_ham if m.channel == channel]))
        for channel in CHANNELS
    }
    ham = _scored(Version(Manifest(DEFAULT_FAMILY, calibration), fast), held_out_ham)
    return CascadeModel(fast, fit_second(start, examples, ham, seed))


def load_encoder(name: str | None = None) -> Encoder:
    require("cascade", "onnx", "huggingface_hub")
    from training.cascade.converting import convert

    return shared_encoder(convert(name or DEFAULT_ENCODER))


def add_second(
    version: Version, examples: Sequence[Example], pretrained: str | None = None
) -> Version:
    """The default encoder comes with its heads, which then learn any labels among `examples`."""
    if not isinstance(version.model, WindowModel):
        raise HauberkError(
            f"a second opinion goes with a {DEFAULT_FAMILY} model, and {version.name} is not one"
        )
    encoder, packaged = load_encoder(pretrained), safetensors.numpy.load_file(STARTER_HEADS)
    fits = packaged["fingerprint"].tobytes() == encoder.fingerprint
    start = Second(encoder, heads_from_arrays(packaged) if fits else {})
    model = CascadeModel(version.model, second_for(version, start, examples))
    return Version.seal(version.child_manifest(FAMILY), model)


def second_for(version: Version, start: Second, examples: Sequence[Example]) -> Second:
    """Fitted on the training side, and levelled with `version` on the validation side."""
    training = [each for each in examples if each.side == "training" and each.weight]
    ham = [message for channel in CHANNELS for message in calibration_ham(examples, channel)]
    return fit_second(start, training, _scored(version, ham), seed=0)


def _scored(version: Version, ham: Sequence[Message]) -> Scored:
    return [
        (message, points)
        for message, points in zip(ham, version.scores(ham).tolist(), strict=True)
        if not (points >= SPAM_THRESHOLD and version.is_padding_proof(message))
    ]
