import csv
import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from gateway.errors import HauberkError
from gateway.message import Reader
from hardening.studies.prompt_zh.choosing import CANDIDATES, choose
from hardening.studies.prompt_zh.data import Texts, split
from hardening.studies.prompt_zh.plan import METHODS, Plan
from hardening.studies.prompt_zh.results import Results
from hardening.studies.prompt_zh.trials import Trials
from hardening.studies.run import Run
from hauberk.cli.study import app
from tests.support.bert import shared_tiny_bert, texts
from training.dataset import examples_from_paths
from training.transformer.pretrained import Pretrained
from training.transformer.template import Prompt
from training.transformer.tuning import Tuner, Tuning

LABELLED = [
    (label, text) for label in ("ham", "spam") for text in texts(60, label == "spam", han=True)
]


@pytest.fixture(scope="module")
def folder():
    return shared_tiny_bert()


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *LABELLED])
    return tmp_path / "texts.csv"


@pytest.fixture
def trec(tmp_path):
    for name in ("full", "data"):
        (tmp_path / name).mkdir()
    for number, (_, text) in enumerate(LABELLED):
        head = b'From: a@example.org\nContent-Type: text/plain; charset="gb2312"\n\n'
        (tmp_path / "data" / str(number)).write_bytes(head + text.encode("gbk"))
    lines = (f"{label} ../data/{number}\n" for number, (label, _) in enumerate(LABELLED))
    (tmp_path / "full" / "index").write_text("".join(lines))
    return tmp_path / "full" / "index"


def run_of(path):
    return Run(examples_from_paths(Reader(), [path]), Reader(), path.parent)


def test_the_command_reports_every_method_and_resumes(folder, table, tmp_path):
    def study(*more):
        options = ["--quick", "--json", "--most", "20", "--pretrained", folder, *more]
        options += ["--state", str(tmp_path / "state")]
        done = CliRunner().invoke(app, ["prompt-zh", str(table), *options], catch_exceptions=False)
        return json.loads(done.stdout)

    first = study()
    trials = first["results"]["trials"]
    assert first["results"]["training"] == 20
    assert [(each["method"], each["size"]) for each in trials] == [
        (method, size) for method in METHODS for size in ("few", "all")
    ]
    assert [point["step"] for point in trials[1]["curve"]] == [0, 5, 10]
    out = tmp_path / "state" / "studies" / "prompt-zh-quick"
    assert "F1 against steps" in (out / "report.html").read_text(encoding="utf-8")

    for lost in out.glob("checkpoints/fine-tuned-all*"):
        lost.unlink()
    again = study("--spam-answer", "垃圾")["results"]["trials"]
    redone = [old for old, new in zip(trials, again, strict=True) if old != new]
    assert [(each["method"], each["size"]) for each in redone] == [
        ("fine-tuned", "all"),
        *((method, size) for method in ("prompt", "learnable") for size in ("few", "all")),
    ]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns(folder, table, method):
    run, plan = run_of(table), Plan(folder, few=8, steps=60, tokens=24)
    # Random weights need a higher rate than a pretrained model does.
    trial = Trials(run, plan, split(run, plan))._trial(method, "all", seed=0, rate=3e-3)
    assert trial["curve"][0]["clean"]["accuracy"] < 0.75
    assert trial["curve"][-1]["clean"]["accuracy"] > 0.85
    assert trial["final"]["clean"]["accuracy"] > 0.85


@pytest.mark.parametrize(("size", "most"), [("layers", 3), ("tokens", 84)])
def test_more_than_the_model_has_is_refused(folder, table, size, most):
    run, plan = run_of(table), Plan(folder, few=8)
    data = split(run, plan)
    Trials(run, replace(plan, **{size: most}), data)
    with pytest.raises(HauberkError, match=f"--{size} can be {most} at most"):
        Trials(run, replace(plan, **{size: most + 1}), data)


def test_every_seed_has_the_rate_that_did_best_on_the_curve(folder, table, monkeypatch):
    def train(_trials, tuner, _examples, _seed):
        merit = 1 if tuner.tuning.rate < 1e-4 else 0
        curve = [{"clean": {"f1": merit, "auc": merit}}]
        return {"curve": curve, "final": {"clean": {"f1": 1 - merit, "auc": 1 - merit}}}

    monkeypatch.setattr(Trials, "_train", train)
    run, plan = run_of(table), Plan(folder, few=8)
    found = Results(Trials(run, plan, split(run, plan)).all()).of("prompt", "few")
    assert [each["seed"] for each in found] == [0, 1, 2]
    assert [each["rate"] for each in found] == pytest.approx([4e-5] * 3)


@pytest.mark.parametrize("source", ["table", "trec"])
def test_the_sets_are_apart_and_only_spam_is_disguised(source, request):
    data = split(run_of(request.getfixturevalue(source)), Plan(few=8))
    sets = [set(each.texts) for each in (data.training, data.watched.clean, data.tested.clean)]
    assert sum(map(len, sets)) == len(set.union(*sets))
    assert set.union(*sets) <= {text for _, text in LABELLED}
    clean = data.tested.clean
    changed = [old != new for old, new in zip(clean.texts, data.tested.disguised, strict=True)]
    assert changed == clean.spam


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rare", [False, True])
def test_a_small_sample_still_holds_enough_of_a_rare_class(table, rare, seed):
    run = run_of(table)
    common = [each for each in run.examples if each.spam != rare]
    more = [replace(each, group=f"{each.group}{copy}") for each in common for copy in range(20)]
    data = split(replace(run, examples=run.examples + more, seed=seed), Plan.asked(quick=True))
    sets = (data.training, data.watched.clean, data.tested.clean)
    assert [len(each.spam) for each in sets] == [32, 8, 24]
    assert all(e.spam.count(rare) >= fewest for e, fewest in zip(sets, (4, 1, 1), strict=True))


def test_too_few_messages_are_refused(table):
    run = run_of(table)
    with pytest.raises(HauberkError, match="too few messages: the training side"):
        split(replace(run, examples=run.examples[:65]), Plan())


def test_the_chosen_answers_part_the_classes_before_any_tuning(folder):
    pretrained = Pretrained(folder)
    everything = Texts([text for _, text in LABELLED], [label == "spam" for label, _ in LABELLED])
    chosen = choose(pretrained, everything.balanced(32, seed=0), 64)
    assert chosen["scores"][chosen["template"]] == max(chosen["scores"][c] for c in CANDIDATES)
    network = pretrained.prompted(Prompt(chosen["template"], chosen["ham"], chosen["spam"]), 64)
    margins = Tuner(network, Tuning()).margins(everything.texts)
    assert (margins[60:, None] > margins[:60]).mean() > 0.8


def test_a_curve_settles_where_it_stays_near_its_end():
    figures = {0: 0.1, 5: 0.9, 10: 0.7, 20: 0.89, 30: 0.9}
    curve = [{"step": step, "clean": {"f1": f1}} for step, f1 in figures.items()]
    assert (
        Results([{"method": "prompt", "size": "all", "curve": curve}]).settled("prompt", "all")
        == 20
    )
