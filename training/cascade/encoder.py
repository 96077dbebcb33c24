"""A text as a vector, by ONNX Runtime in int8. It imports no torch."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from gateway.scoring.families import require
from gateway.scoring.model import Arrays, Floats
from training.transformer.template import opening

require("cascade", "onnxruntime", "sentencepiece", "tokenizers")

import onnxruntime  # noqa: E402
from sentencepiece import SentencePieceProcessor  # noqa: E402
from tokenizers import Tokenizer  # noqa: E402

_TOKENS_READ = 128


class Encoder:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @property
    def fingerprint(self) -> bytes:
        """Of the pretrained weights that it was made from."""
        return self.arrays["fingerprint"].tobytes()

    def vector(self, text: str) -> Floats:
        """The mean state of each of several layers: the lower hold wording, the upper meaning."""
        arrays, ids = self.arrays, self._tokenize(opening(text))
        tokens = arrays["table"][ids] * arrays["scales"][ids, None] + arrays["places"][: len(ids)]
        layers = self._session.run(None, {"tokens": tokens[None]})
        return np.concatenate([states[0].mean(0) for states in layers], dtype=np.float16)

    @cached_property
    def _tokenize(self) -> Callable[[str], list[int]]:
        most = min(_TOKENS_READ, len(self.arrays["places"]))
        if "pieces" in self.arrays:
            pieces = SentencePieceProcessor(model_proto=self.arrays["pieces"].tobytes())
            return lambda text: [pieces.bos_id(), *pieces.encode(text)[: most - 2], pieces.eos_id()]
        tokenizer = Tokenizer.from_str(self.arrays["tokenizer"].tobytes().decode())
        tokenizer.no_padding()
        tokenizer.enable_truncation(most)
        tokenizer.encode_special_tokens = True
        return lambda text: tokenizer.encode(text).ids

    @cached_property
    def _session(self) -> Any:
        options = onnxruntime.SessionOptions()
        # Workers already take a core each.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        graph = self.arrays["graph"].tobytes()
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


_in_use: WeakValueDictionary[bytes, Encoder] = WeakValueDictionary()


def shared_encoder(arrays: Arrays) -> Encoder:
    """Hardening leaves the encoder as it is, so a version and the one before it share one."""
    found = _in_use.setdefault(arrays["fingerprint"].tobytes(), Encoder(arrays))
    same = all(np.array_equal(found.arrays.get(name, ()), each) for name, each in arrays.items())
    return found if same else Encoder(arrays)
