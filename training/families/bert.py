"""A pretrained BERT, fine-tuned under a new head."""

from training.transformer.model import TransformerModel
from training.transformer.network import Network
from training.transformer.pretrained import Pretrained


class Bert(TransformerModel):
    @staticmethod
    def untuned(model: Pretrained, tokens: int, **_: object) -> Network:
        return model.classifier(tokens)


fit = Bert.fit
