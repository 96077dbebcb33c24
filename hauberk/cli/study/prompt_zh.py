"""`hauberk study prompt-zh`."""

from functools import partial
from typing import Annotated

import typer

from hardening.studies.prompt_zh.plan import DEFAULT_MODEL, Plan
from hauberk.cli.study.running import Study, only_given, sized
from training.transformer.template import Prompt

_USUAL = Plan()


def prompt_zh(
    quick: bool,
    pretrained: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="The masked language model, a BERT.")
    ] = DEFAULT_MODEL,
    template: Annotated[
        str, typer.Option(help="Holds {text}, and a [MASK] for each token of an answer.")
    ] = _USUAL.prompt.template,
    ham_answer: Annotated[str, typer.Option(help="The answer for ham.")] = _USUAL.prompt.ham[0],
    spam_answer: Annotated[str, typer.Option(help="The answer for spam.")] = _USUAL.prompt.spam[0],
    seeds: Annotated[int | None, sized("Runs of each method.", _USUAL.seeds, min=1)] = None,
    few: Annotated[int | None, sized("Examples in the small runs.", _USUAL.few, min=8)] = None,
    most: Annotated[int | None, sized("Most examples in the large.", _USUAL.most, min=8)] = None,
    steps: Annotated[int | None, sized("Steps in the large runs.", _USUAL.steps, min=5)] = None,
    layers: Annotated[int, typer.Option(min=1, help="Layers tuned, from the top.")] = _USUAL.layers,
    tokens: Annotated[int | None, sized("Tokens read of a message.", _USUAL.tokens, min=8)] = None,
) -> Study:
    """Compare training from scratch, fine-tuning and prompt tuning on Chinese spam."""
    prompt = Prompt(template, (ham_answer,), (spam_answer,))
    sizes = only_given(seeds=seeds, few=few, most=most, steps=steps, tokens=tokens)
    plan = Plan.asked(quick, pretrained=pretrained, prompt=prompt, layers=layers, **sizes)
    from hardening.studies.prompt_zh.study import study

    return partial(study, plan=plan)
