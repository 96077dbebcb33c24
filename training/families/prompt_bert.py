"""A pretrained BERT, tuned to fill a template's blank with a word for ham or a word for spam."""

from training.families.texts import is_han
from training.transformer.model import TransformerModel
from training.transformer.network import Network
from training.transformer.pretrained import Pretrained
from training.transformer.template import CHINESE, ENGLISH, Prompt

_MOSTLY_HAN = 0.3  # of the vocabulary. Chinese BERT has 0.7, and multilingual BERT 0.1.


class PromptBert(TransformerModel):
    @staticmethod
    def untuned(
        model: Pretrained, tokens: int, prompt: Prompt | None = None, **_: object
    ) -> Network:
        words = model.tokenizer.get_vocab()
        chinese = sum(is_han(word[-1:]) for word in words) > _MOSTLY_HAN * len(words)
        return model.prompted(prompt or (CHINESE if chinese else ENGLISH), tokens)


fit = PromptBert.fit
