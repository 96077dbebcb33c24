"""Runs the trials and says what they show."""

from dataclasses import asdict

from gateway.scoring.families import require
from hardening.studies.findings import Comparison, Findings, Section
from hardening.studies.prompt_zh import figures
from hardening.studies.prompt_zh.data import WORD_SHARE, Data, split
from hardening.studies.prompt_zh.plan import ALL, FEW, METHODS, Plan
from hardening.studies.prompt_zh.results import Results
from hardening.studies.run import Run


def study(run: Run, plan: Plan) -> Findings:
    require("transformers", "torch", "transformers")
    from hardening.studies.prompt_zh.trials import Trials

    data = split(run, plan)
    trials = Trials(run, plan, data)
    results = Results(trials.all())
    sizes = {FEW: f"{plan.few} examples", ALL: f"{len(data.training.texts):,} examples"}
    return Findings(
        title="Prompt tuning for Chinese spam",
        source='Zhang and An, "Chinese Spam Detection based on Prompt Tuning" (2022)',
        summary=" ".join(_summary(results, size, title) for size, title in sizes.items()),
        comparisons=_comparisons(results, sizes),
        sections=_sections(results, sizes, data, plan),
        differences=[
            "They used Trec06 and microblogPCU. These figures are for the messages given to this "
            "run, with one kept of each group of near-duplicates.",
            f"Their templates are not available, so ours is our own: {plan.prompt.template} with "
            f"{' or '.join(plan.prompt.ham)} for ham and {' or '.join(plan.prompt.spam)} for spam.",
            f"Every pretrained method tunes the top {plan.layers} of the "
            f"{trials.pretrained.config.num_hidden_layers} layers of {trials.pretrained.name}, and "
            f"every method reads the first {plan.tokens} tokens of a message.",
            "Each method has the better of two learning rates, judged with the first seed on the "
            "messages that the curves are drawn from.",
            "No method uses dropout, and the answers' logits are divided by 4.",
            "The model trained from scratch is a transformer of two layers of width 128, with the "
            "same tokenizer, batches and steps.",
            "The disguises, the learnable template and the automatic prompt are our additions.",
        ],
        options=asdict(plan) | {"prompt": plan.prompt.template},
        results={
            "training": len(data.training.texts),
            "watched": len(data.watched.disguised),
            "tested": len(data.tested.disguised),
            "trials": results.trials,
        },
    )


def _summary(results: Results, size: str, title: str) -> str:
    def f1(method: str) -> str:
        return f"{results.final(method, size, 'clean', 'f1').mean():.1%}"

    return (
        f"With {title}, F1 is {f1('prompt')} prompt-tuned, {f1('fine-tuned')} fine-tuned and "
        f"{f1('scratch')} from scratch; {f1('learnable')} with a learnable template and "
        f"{f1('automatic')} with an automatic prompt."
    )


def _comparisons(results: Results, sizes: figures.Sizes) -> list[Comparison]:
    def lead(method: str, rival: str, size: str, published: str = "") -> Comparison:
        what = f"F1, {METHODS[method].lower()} against {METHODS[rival].lower()}, {sizes[size]}"
        return Comparison(what, published, results.lead(method, rival, size))

    def settled(method: str, published: str) -> Comparison:
        steps = results.curve(method, ALL, "clean", "f1")[0][-1]
        what = f"Steps to settle, {METHODS[method].lower()}"
        return Comparison(what, published, f"{results.settled(method, ALL)} of {steps}")

    return [
        lead("prompt", "fine-tuned", ALL, "ahead"),
        lead("prompt", "scratch", ALL, "ahead"),
        settled("prompt", "under 200"),
        settled("fine-tuned", "400"),
        lead("prompt", "fine-tuned", FEW),
        *(lead(method, "prompt", size) for method in ("learnable", "automatic") for size in sizes),
    ]


def _sections(results: Results, sizes: figures.Sizes, data: Data, plan: Plan) -> list[Section]:
    watched, tested = len(data.watched.disguised), data.tested.clean
    spam_share = sum(tested.spam) / len(tested.spam)
    return [
        Section(
            "How fast each method learns",
            charts=[figures.curves(results, sizes, each, watched) for each in ("f1", "accuracy")],
        ),
        Section(
            "After the last step",
            [
                f"On {len(tested.texts):,} other held-out messages, of which {sum(tested.spam):,} "
                f"are spam. A seed decides the order of training, and which {plan.few} examples "
                "are drawn. Every method gets the same ones."
            ],
            tables=[figures.final_table(results, *each) for each in sizes.items()],
        ),
        Section(
            "Under the Chinese disguises",
            [
                f"Each spam gets one disguise, in up to {WORD_SHARE:.0%} of its words, and ham "
                "stays as it is. The edits ask no model, and no model was trained on them. "
                "A disguise can itself look like spam, and so raise a score."
            ],
            tables=[figures.disguise_table(results, *each, spam_share) for each in sizes.items()],
        ),
        Section(
            "Their future work",
            [
                "A learnable template starts as the written one. Each of its tokens has a free "
                "vector, which is added to the token's state below the first tuned layer.",
                "An automatic prompt comes from training examples alone. Its answers are the words "
                "whose likelihood in the blank best tells the classes apart, and its template is "
                "the candidate whose answers do so best in cross-validation.",
            ],
            tables=[figures.chosen_table(results, sizes)],
        ),
    ]
