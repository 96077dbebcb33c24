"""The size of a run and its prompt. The command line imports this, so keep it light."""

from dataclasses import dataclass, replace
from typing import Any, Self

from gateway.errors import HauberkError
from training.transformer.template import CHINESE, Prompt

DEFAULT_MODEL = "google-bert/bert-base-chinese"

METHODS = {
    "scratch": "From scratch",
    "fine-tuned": "Fine-tuned",
    "prompt": "Prompt-tuned",
    "learnable": "Learnable template",
    "automatic": "Automatic prompt",
}
FEW, ALL = "few", "all"
_QUICK: dict[str, Any] = {
    "seeds": 1,
    "few": 8,
    "most": 32,
    "steps": 10,
    "tokens": 24,
    "watched": 8,
    "tested": 24,
}


@dataclass(frozen=True, slots=True)
class Plan:
    pretrained: str = DEFAULT_MODEL
    prompt: Prompt = CHINESE
    seeds: int = 3
    few: int = 32  # examples
    most: int = 10_000  # examples that "all" may come to
    steps: int = 400  # with all examples
    layers: int = 2  # tuned, from the top
    tokens: int = 64
    watched: int = 200  # messages that the curves are drawn from
    tested: int = 2000

    def __post_init__(self) -> None:
        if self.most < self.few:
            raise HauberkError(f"--most ({self.most}) must be at least --few ({self.few})")
        if self.few % 2:
            raise HauberkError(f"--few ({self.few}) must be even: half are ham and half are spam")

    @classmethod
    def asked(cls, quick: bool, **given: Any) -> Self:
        """What is given outranks the form's own size. Of `few` and `most`, one unset gives way."""
        form = cls(**_QUICK) if quick else cls()
        few = given.get("few", min(form.few, given.get("most", form.most) // 2 * 2))
        return replace(form, **{"few": few, "most": max(form.most, few), **given})

    def steps_for(self, size: str) -> int:
        return self.steps if size == ALL else max(self.steps // 8, 5)
