"""One training run for each method, size and seed. Each is a checkpoint."""

import time
from dataclasses import asdict, replace
from itertools import chain
from math import ceil
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from transformers import BertConfig

from gateway.errors import HauberkError
from hardening.studies.prompt_zh.choosing import CANDIDATES, choose
from hardening.studies.prompt_zh.data import Data, HeldOut, Texts
from hardening.studies.prompt_zh.plan import ALL, FEW, METHODS, Plan
from hardening.studies.run import Key, Run
from training.families.neural import device, seeded
from training.transformer.network import Network
from training.transformer.pretrained import Pretrained
from training.transformer.template import Prompt, Template
from training.transformer.tuning import States, Tuner, Tuning

_MARKS = (0, 5, 10, 20, 30, 50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200)
_SMALLEST_BATCH = 8
# The fewer layers are tuned, the further each must move.
_RATE_TIMES_LAYERS, _TEMPLATE_RATE, _SCRATCH_RATE = 4e-4, 1e-2, 1e-3
# No one rate suits every method, so each tries these shares of it with the first seed.
_RATE_SHARES = (1, 0.2)
_SCRATCH = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
_CHOOSING_EXAMPLES = 3  # times the few

Trial = dict[str, Any]


class Trials:
    def __init__(self, run: Run, plan: Plan, data: Data) -> None:
        self._run, self._plan, self._data = run, plan, data
        self.pretrained = Pretrained(plan.pretrained)
        self._check()
        self._kept: tuple[str, States] = ("", {})

    def all(self) -> list[Trial]:
        return [
            each for method in METHODS for size in (FEW, ALL) for each in self._seeds(method, size)
        ]

    def _check(self) -> None:
        """Refuses a faulty prompt, or more than the model has, before any training."""
        plan, config = self._plan, self.pretrained.config
        self.pretrained.prompted(plan.prompt, plan.tokens)
        patterns = (plan.prompt.template, *CANDIDATES)
        largest = max(Template(self.pretrained.tokenizer, each).size for each in patterns)
        for option, asked, most in (
            ("--layers", plan.layers, config.num_hidden_layers),
            ("--tokens", plan.tokens, config.max_position_embeddings - largest),
        ):
            if asked > most:
                raise HauberkError(f"with {plan.pretrained}, {option} can be {most} at most")

    def _key(self, method: str) -> Key:
        """More seeds, or another written prompt, leave the other trials as they are."""
        unused = {"seeds"} if method in ("prompt", "learnable") else {"seeds", "prompt"}
        return {name: value for name, value in asdict(self._plan).items() if name not in unused}

    def _seeds(self, method: str, size: str) -> list[Trial]:
        first = self._run.seed
        full = _SCRATCH_RATE if method == "scratch" else _RATE_TIMES_LAYERS / self._plan.layers
        best = max((self._trial(method, size, first, full * s) for s in _RATE_SHARES), key=_merit)
        others = range(first + 1, first + self._plan.seeds)
        return [best, *(self._trial(method, size, seed, best["rate"]) for seed in others)]

    def _trial(self, method: str, size: str, seed: int, rate: float) -> Trial:
        training = self._data.training
        examples = training.balanced(self._plan.few, seed) if size == FEW else training
        chosen = self._chosen(size, examples, seed) if method == "automatic" else None

        def train() -> Trial:
            started = time.process_time()
            with seeded(seed):
                tuner = self._tuner(method, size, len(examples.texts), chosen, rate)
                found = self._train(tuner, examples, seed)
            return found | {"seconds": time.process_time() - started}

        title = f"{METHODS[method]}, {size} examples, seed {seed}, rate {rate:g}"
        trial = {"method": method, "size": size, "seed": seed, "rate": rate, "chosen": chosen}
        return trial | self._run.step(title, self._key(method), train)

    def _chosen(self, size: str, examples: Texts, seed: int) -> dict[str, Any]:
        if size == ALL:
            seed = self._run.seed
            examples = examples.balanced(_CHOOSING_EXAMPLES * self._plan.few, seed)
        return self._run.step(
            f"Choosing a prompt, {size} examples, seed {seed}",
            self._key("automatic"),
            lambda: choose(self.pretrained, examples, self._plan.tokens),
        )

    def _tuner(
        self, method: str, size: str, count: int, chosen: dict[str, Any] | None, rate: float
    ) -> Tuner:
        plan, steps = self._plan, self._plan.steps_for(size)
        # Large enough that every example is seen.
        batch = max(_SMALLEST_BATCH, ceil(count / steps))
        tuning = Tuning(fewest_steps=steps, most_steps=steps, batch=batch, rate=rate)
        if method == "scratch":
            return Tuner(self._untrained(), replace(tuning, embeddings=True))
        tuning = replace(tuning, layers=plan.layers)
        if method == "learnable":
            tuning = replace(tuning, template_rate=_TEMPLATE_RATE)
        if method == "fine-tuned":
            network = self.pretrained.classifier(plan.tokens)
        else:
            fields = [chosen[name] for name in ("template", "ham", "spam")] if chosen else None
            network = self.pretrained.prompted(
                Prompt(*fields) if fields else plan.prompt, plan.tokens
            )
        if self._kept[0] != network.template.pattern:
            self._kept = network.template.pattern, {}
        return Tuner(network, tuning, self._kept[1])

    def _untrained(self) -> Network:
        template = Template(self.pretrained.tokenizer, longest=self._plan.tokens)
        config = BertConfig(
            vocab_size=self.pretrained.config.vocab_size,
            intermediate_size=4 * _SCRATCH["hidden_size"],
            max_position_embeddings=template.longest + template.size,
            **_SCRATCH,
        )
        network: Network = Network(config, template).to(device())
        return network

    def _train(self, tuner: Tuner, examples: Texts, seed: int) -> Trial:
        tuner.keep(examples.texts)
        steps = tuner.steps(examples.texts, examples.spam, [1] * len(examples.texts), seed)
        marks = {*_MARKS, tuner.tuning.most_steps}
        curve = [
            {"step": step, **_measure(tuner, self._data.watched)}
            for step in chain([0], steps)
            if step in marks
        ]
        final = _measure(tuner, self._data.tested)
        return {"batch": tuner.tuning.batch, "curve": curve, "final": final}


def _merit(trial: Trial) -> float:
    """On the curves' messages, never the tested ones. On so few, F1 alone is too noisy."""
    last: dict[str, float] = trial["curve"][-1]["clean"]
    return last["f1"] + last["auc"]


def _measure(tuner: Tuner, held_out: HeldOut) -> dict[str, Any]:
    texts = list(dict.fromkeys(held_out.clean.texts + held_out.disguised))
    scores = dict(zip(texts, tuner.margins(texts).tolist(), strict=True))
    clean, disguised = (
        np.array([scores[text] for text in each])
        for each in (held_out.clean.texts, held_out.disguised)
    )
    spam, kinds = np.array(held_out.clean.spam), np.array(held_out.disguises)
    measured = {
        name: {
            "accuracy": accuracy_score(spam, margins > 0),
            "f1": f1_score(spam, margins > 0, zero_division=0),
            "auc": roc_auc_score(spam, margins),
        }
        for name, margins in (("clean", clean), ("disguised", disguised))
    }
    caught = {kind: np.mean(disguised[kinds == kind] > 0) for kind in dict.fromkeys(kinds[spam])}
    return {**measured, "caught": {"none": np.mean(clean[spam] > 0), **caught}}
