"""A pretrained BERT, by name or from a folder, and the networks that start from it."""

import os
from functools import cached_property
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer, BertForPreTraining

from gateway.errors import HauberkError
from training.families.neural import device
from training.transformer.loading import loading
from training.transformer.network import Network
from training.transformer.template import TEXT, Prompt, Template

MODEL_VARIABLE, DEFAULT_MODEL = "HAUBERK_PRETRAINED", "google-bert/bert-base-multilingual-cased"
# A version is one value in the store, and both databases stop at 1 GB.
_MOST_WEIGHTS = 450_000_000


class Pretrained:
    def __init__(self, name: str | None = None) -> None:
        self.name = name = name or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL
        # It would list every head that a checkpoint has and we do not use.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with loading(name):
            self.config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            if self.config.model_type != "bert":
                raise ValueError(f"it is a {self.config.model_type} model, and a BERT is needed")
            self._model, report = BertForPreTraining.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32, output_loading_info=True
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.tokenizer = tokenizer.backend_tokenizer
            self._missing = set(report["missing_keys"])
            self._check()

    def classifier(self, longest: int) -> Network:
        """The network to fine-tune: BERT's pooler at [CLS], under a new head."""
        network = self.network(TEXT, longest)
        network.transform[0].load_state_dict(self._model.bert.pooler.dense.state_dict())
        torch.nn.init.normal_(network.head.weight, std=self.config.initializer_range)
        return network

    def prompted(self, prompt: Prompt, longest: int) -> Network:
        """The network to prompt-tune. Untuned, it gives the masked language model's own answer."""
        network = self.network(prompt.template, longest)
        if not network.template.blanks:
            raise HauberkError(f"the template {prompt.template!r} has no [MASK] to fill")
        ham, spam = (
            torch.tensor([network.template.answer(word) for word in words])
            for words in (prompt.ham, prompt.spam)
        )
        if torch.equal(ham, spam):
            raise HauberkError("the answers for ham and for spam must differ")
        rows, biases = self.decoder.weight, self.decoder.bias
        network.head.load_state_dict(
            {
                "weight": (rows[spam].mean(0) - rows[ham].mean(0)).reshape(1, -1),
                "bias": (biases[spam].mean(0) - biases[ham].mean(0)).sum().reshape(1),
            }
        )
        return network

    def network(self, pattern: str, longest: int) -> Network:
        """A copy of the encoder, whose head says nothing yet."""
        template = Template(self.tokenizer, pattern, longest)
        template.longest = min(longest, self.config.max_position_embeddings - template.size)
        if template.longest < 1:
            raise HauberkError(
                f"the template has {template.size} tokens, which leaves none for the message: "
                f"{self.name} reads {self.config.max_position_embeddings}"
            )
        with torch.device("meta"):
            network = Network(self.config, template)
        network.to_empty(device=device())
        for weights in network.parameters():
            weights.data.zero_()
        network.bert.load_state_dict(self._model.bert.state_dict(), strict=False)
        if template.blanks:
            network.transform.load_state_dict(self._predictions.transform.state_dict())
        return network

    @property
    def decoder(self) -> Any:
        """The masked language model's last layer, which has a row for each token."""
        return self._predictions.decoder

    @cached_property
    def _predictions(self) -> Any:
        if any(key.startswith("cls.predictions.transform") for key in self._missing):
            raise HauberkError(f"{self.name} is no masked language model, so it cannot be prompted")
        return self._model.cls.predictions

    def _check(self) -> None:
        if any(key.startswith(("bert.encoder", "bert.embeddings")) for key in self._missing):
            raise ValueError("some of its weights are missing")
        # With no vocabulary file, the library makes a tokenizer of the special tokens alone.
        if self.tokenizer.get_vocab_size() < self.config.vocab_size / 2:
            raise ValueError("its tokenizer's files are missing")
        if self._model.bert.num_parameters() > _MOST_WEIGHTS:
            raise ValueError(f"it has over {_MOST_WEIGHTS:,} weights, which is too many to store")
