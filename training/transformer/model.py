"""A tuned BERT as a model. A version holds all of it, so serving needs no model hub."""

# ruff: noqa: E402 - a missing extra is named before its libraries are imported

import json
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

from gateway.scoring.families import require

require("transformers", "torch", "transformers")

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import BertConfig

from gateway.message import Message
from gateway.scoring.model import Arrays, Evidence, Floats, Model
from training.examples import Example
from training.families.neural import device, seeded
from training.families.texts import labels_and_weights, main_reading, readings, worst_margins
from training.transformer.network import Network, by_length
from training.transformer.pretrained import Pretrained
from training.transformer.template import Template
from training.transformer.tuning import Tuner, Tuning

_EVIDENCE_SHOWN = 20
# A parent has learned most of the examples already.
_FROM_PARENT = Tuning(epochs=1, fewest_steps=20, most_steps=100, rate=2e-5)


class TransformerModel:
    heavy = True

    def __init__(self, network: Network) -> None:
        """Weights are rounded as they will be stored, so a version scores the same once loaded."""
        self.network = network.half().float().requires_grad_(False)
        # Half of all the weights, and only ever looked up.
        network.bert.embeddings.word_embeddings.half()

    @staticmethod
    def untuned(model: Pretrained, tokens: int) -> Network:
        """Where a family starts. It is also given the options that `fit` does not know."""
        raise NotImplementedError

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        *,
        parent: Model | None,
        seed: int,
        pretrained: str | None = None,
        tokens: int = 128,
        tuning: Tuning | None = None,
        **options: Any,
    ) -> Self:
        """Go on from `parent` if it is of this family, and otherwise from `pretrained`."""
        spam, weights = labels_and_weights(examples)
        texts = [main_reading(each.message) for each in examples]
        with seeded(seed):
            if isinstance(parent, cls):
                network, tuning = deepcopy(parent.network).float(), tuning or _FROM_PARENT
                network.template = parent.network.template
            else:
                network = cls.untuned(Pretrained(pretrained), tokens, **options)
            tuner = Tuner(network, tuning or Tuning())
            for _ in tuner.steps(texts, spam.tolist(), weights.tolist(), seed):
                pass
        return cls(network)

    def margins(self, messages: Sequence[Message]) -> Floats:
        return worst_margins(messages, self._scores)

    def evidence(self, message: Message) -> list[Evidence]:
        """Each token's state as it enters the layers, times the margin's gradient by it."""
        network, template, texts = self.network, self.network.template, readings(message)
        text = texts[int(np.argmax(self._scores(texts)))] if len(texts) > 1 else texts[0]
        batch = network.batch(template.rows([text]))
        states = network.lower(batch, 0).requires_grad_()
        (gradient,) = torch.autograd.grad(network(batch, states, 0), states)
        shares = (gradient * states)[0].sum(1).tolist()[len(template.before) :]
        weights: dict[str, float] = defaultdict(float)
        for word, share in zip(template.words(text), shares, strict=False):
            weights[word] += share
        strongest = sorted(weights.items(), key=lambda item: -abs(item[1]))[:_EVIDENCE_SHOWN]
        return [Evidence("word", word, weight) for word, weight in strongest]

    def to_arrays(self) -> Arrays:
        network, template = self.network, self.network.template
        papers = {
            "config": json.loads(network.config.to_json_string()),
            "tokenizer": template.tokenizer.to_str(),
            "template": template.pattern,
            "longest": template.longest,
        }
        weights = {name: each.half().cpu().numpy() for name, each in network.state_dict().items()}
        return {"papers": np.frombuffer(json.dumps(papers).encode(), np.uint8), **weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        papers = json.loads(arrays["papers"].tobytes())
        tokenizer = Tokenizer.from_str(papers["tokenizer"])
        template = Template(tokenizer, papers["template"], papers["longest"])
        with torch.device("meta"):
            network = Network(BertConfig.from_dict(papers["config"]), template)
        network.half().to_empty(device=device())
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        return cls(network)

    def _scores(self, texts: Sequence[str]) -> Floats:
        """In float32, since at a lower precision a score would depend on its batch."""
        network, margins = self.network, np.zeros(len(texts))
        rows = network.template.rows(texts)
        with torch.inference_mode():
            for chosen in by_length(rows):
                batch = network.batch([rows[index] for index in chosen])
                margins[chosen] = network(batch, network.lower(batch, 0), 0).tolist()
        return margins
