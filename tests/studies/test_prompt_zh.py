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
    def study():
        options = ["--quick", "--json", "--pretrained", folder, "--state", str(tmp_path / "state")]
        done = CliRunner().invoke(app, ["prompt-zh", str(table), *options], catch_exceptions=False)
        return json.loads(done.stdout)

    first = study()
    trials = first["results"]["trials"]
    assert [(each["method"], each["size"]) for each in trials] == [
        (method, size) for method in METHODS for size in ("few", "all")
    ]
    assert [point["step"] for point in trials[1]["curve"]] == [0, 5, 10]
    assert trials[1]["final"]["clean"]["auc"] > 0.9
    out = tmp_path / "state" / "studies" / "prompt-zh-quick"
    assert "F1 against steps" in (out / "report.html").read_text(encoding="utf-8")

    for lost in out.glob("checkpoints/learnable-template-all*"):
        lost.unlink()
    again = study()["results"]["trials"]
    redone = [old for old, new in zip(trials, again, strict=True) if old != new]
    assert [(each["method"], each["size"]) for each in redone] == [("learnable", "all")]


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
