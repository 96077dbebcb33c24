"""`hauberk study prompt-zh`."""

from functools import partial
from typing import Annotated

import typer

from hardening.studies.prompt_zh.plan import DEFAULT_MODEL, Plan
from hauberk.cli.study.running import Study
from training.transformer.template import Prompt

_USUAL = Plan()


def prompt_zh(
    pretrained: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="The masked language model, a BERT.")
    ] = DEFAULT_MODEL,
    template: Annotated[
        str, typer.Option(help="Holds {text}, and a [MASK] for each token of an answer.")
    ] = _USUAL.prompt.template,
    ham_answer: Annotated[str, typer.Option(help="The answer for ham.")] = _USUAL.prompt.ham[0],
    spam_answer: Annotated[str, typer.Option(help="The answer for spam.")] = _USUAL.prompt.spam[0],
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each method.")] = _USUAL.seeds,
    few: Annotated[int, typer.Option(min=8, help="Examples in the small runs.")] = _USUAL.few,
    most: Annotated[int, typer.Option(min=8, help="Most examples in the large.")] = _USUAL.most,
    steps: Annotated[int, typer.Option(min=5, help="Steps in the large runs.")] = _USUAL.steps,
    layers: Annotated[int, typer.Option(min=1, help="Layers tuned, from the top.")] = _USUAL.layers,
    tokens: Annotated[int, typer.Option(min=8, help="Tokens read of a message.")] = _USUAL.tokens,
) -> Study:
    """Compare training from scratch, fine-tuning and prompt tuning on Chinese spam."""
    from hardening.studies.prompt_zh.study import study

    prompt = Prompt(template, (ham_answer,), (spam_answer,))
    return partial(study, plan=Plan(pretrained, prompt, seeds, few, most, steps, layers, tokens))
