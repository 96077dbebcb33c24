"""The six models of the matrix, each fitted afresh and set to the same false-positive rate."""

from dataclasses import replace
from typing import Any

from gateway.scoring.families import DEFAULT_FAMILY, require
from gateway.scoring.version import Version
from hardening.studies.enron_attacks.data import Split
from hardening.studies.enron_attacks.options import Options
from hardening.studies.run import Run
from training.calibrating import line_for_rate
from training.fitting import fit_version

# At a lower rate, two or three odd mails among some 700 would set each threshold.
_VICTIMS_RATE = 1 / 100
_BERT_EPOCHS = 2
# A narrow BERT needs longer steps: this gives 5e-5 for BERT-base.
_RATE_TIMES_WIDTH = 0.0384


def victim(run: Run, family: str, split: Split, options: Options) -> Version:
    def fit() -> Version:
        return fit_version(
            [*split.training, *split.validation],
            family=family,
            seed=run.seed,
            # Only then has the default family its window. It sees no attacked mail here.
            hardened=family == DEFAULT_FAMILY,
            **(_bert_options(options.bert, len(split.training)) if family == "bert" else {}),
        )

    key = {"bert": options.bert} if family == "bert" else {}
    return at_set_rate(run.model(f"Fitting {family}", key, fit), split, _VICTIMS_RATE)


def at_set_rate(version: Version, split: Split, rate: float) -> Version:
    """Without the gateway's allowance for unknown senders, since the test has the same ones."""
    ham = [each.message for each in split.validation if not each.spam]
    line = line_for_rate(version.model.margins(ham), rate)
    calibration = {**version.manifest.calibration, "mail": line}
    return replace(version, manifest=replace(version.manifest, calibration=calibration))


def _bert_options(name: str, examples: int) -> dict[str, Any]:
    require("transformers", "torch", "transformers")
    from training.transformer.pretrained import Pretrained
    from training.transformer.tuning import Tuning

    rate = _RATE_TIMES_WIDTH / Pretrained(name).config.hidden_size
    tuning = Tuning(_BERT_EPOCHS, most_steps=examples, rate=rate, embeddings=True)
    return {"pretrained": name, "tuning": tuning}
