"""A pretrained BERT as an int8 ONNX graph, made straight from its weights: no torch is needed.

The graph takes one text at a time, so there is no padding and a result depends on no other text.
The table of token vectors stays outside it, or every process would hold that twice.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from gateway.scoring.model import Arrays, Floats
from training.transformer.loading import loading

_RUNTIME_OPS = "com.microsoft"
# Without VNNI, a processor's sums of 8-bit products overflow unless the weights keep to 7 bits.
_GREATEST_WEIGHT = 63


def convert(name: str) -> Arrays:
    """A model, by name or from a folder, as the arrays of an `Encoder`."""
    with loading(name):
        config = json.loads(Path(_file(name, "config.json")).read_bytes())
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("it is not a BERT")
        stored = Path(_file(name, "model.safetensors")).read_bytes()
        weights = {
            key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): array
            for key, array in safetensors.numpy.load(stored).items()
        }
        graph = _Graph(weights, config).serialised()
        vocabulary = _vocabulary(name, weights["embeddings.word_embeddings.weight"])
        places = weights["embeddings.position_embeddings.weight"]
        places = places + weights["embeddings.token_type_embeddings.weight"][0]
    return {
        "fingerprint": np.frombuffer(hashlib.sha256(stored).digest(), np.uint8),
        "graph": np.frombuffer(graph, np.uint8),
        "places": places.astype(np.float32),
        **vocabulary,
    }


def _vocabulary(name: str, vectors: Floats) -> Arrays:
    """A tokenizer, and the vector of each of its tokens.

    SentencePiece holds 250,000 pieces in 50 MB and `tokenizers` in 280, so its file comes first.
    """
    tokenizer = Tokenizer.from_file(_file(name, "tokenizer.json"))
    table, scales = _quantised(vectors, 127)
    if isinstance(tokenizer.model, Unigram):
        with suppress(FileNotFoundError, EntryNotFoundError):
            stored = Path(_file(name, "sentencepiece.bpe.model")).read_bytes()
            pieces = SentencePieceProcessor(model_proto=stored)
            rows = [tokenizer.token_to_id(pieces.id_to_piece(at)) for at in range(len(pieces))]
            packed = np.frombuffer(stored, np.uint8)
            return {"pieces": packed, "table": table[rows], "scales": scales[rows]}
    packed = np.frombuffer(tokenizer.to_str().encode(), np.uint8)
    return {"tokenizer": packed, "table": table, "scales": scales}


def _file(name: str, file: str) -> str:
    return str(Path(name, file)) if Path(name).is_dir() else hf_hub_download(name, file)


def _quantised(rows: Floats, greatest: int) -> tuple[NDArray[np.int8], Floats]:
    scales = np.maximum(np.abs(rows).max(1).astype(np.float32), 1e-12) / greatest
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


class _Graph:
    def __init__(self, weights: Arrays, config: dict[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialised(self) -> bytes:
        """From token vectors to the states of the last layer and of every second one below it."""
        states = [self._normalised("tokens", "embeddings")]
        for number in range(self._config["num_hidden_layers"]):
            states.append(self._layer(states[-1], f"encoder.layer.{number}"))
        shape = [1, "length", self._config["hidden_size"]]
        given, *made = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name in ("tokens", *states[:0:-2])
        )
        graph = helper.make_graph(self._nodes, "encoder", [given], made, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_OPS, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )

    def _layer(self, states: str, name: str) -> str:
        asked = (
            self._linear(states, f"{name}.attention.self.{x}") for x in ("query", "key", "value")
        )
        heads = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *asked, domain=_RUNTIME_OPS, num_heads=heads)
        mixed = self._output(attended, states, f"{name}.attention.output")
        wide = self._linear(mixed, f"{name}.intermediate.dense")
        return self._output(self._node("Gelu", wide, domain=_RUNTIME_OPS), mixed, f"{name}.output")

    def _output(self, new: str, old: str, name: str) -> str:
        return self._normalised(self._node("Add", self._linear(new, f"{name}.dense"), old), name)

    def _normalised(self, states: str, name: str) -> str:
        terms = (self._floats(f"{name}.LayerNorm.{each}") for each in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self._node("LayerNormalization", states, *terms, epsilon=epsilon)

    def _linear(self, states: str, name: str) -> str:
        rows, scales = _quantised(self._weights[f"{name}.weight"], _GREATEST_WEIGHT)
        terms = self._constant(rows.T), self._constant(scales), "", self._floats(f"{name}.bias")
        return self._node("DynamicQuantizeMatMul", states, *terms, domain=_RUNTIME_OPS)

    def _floats(self, name: str) -> str:
        return self._constant(self._weights[name].astype(np.float32))

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def _node(self, operation: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, inputs, [name], **attributes))
        return name
