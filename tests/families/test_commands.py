"""A family other than the default, through the real commands."""

import subprocess
import sys
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from gateway.errors import HauberkError
from gateway.learning import Lesson, learn_many
from gateway.scoring.families import model_class
from gateway.store.models import Registry
from hardening.gate.held_out import HeldOut
from hardening.gate.measuring import Attacker
from hardening.gate.trial import try_candidate
from hardening.pace import Pace
from hardening.settings import GateSettings
from tests.support.commands import hauberk, hauberk_json
from tests.support.families import FAMILIES, WORD_FAMILIES, fitted, labels, without
from tests.support.gateway import Gateway
from tests.support.hardening import READER, site_labels
from tests.support.models import activate
from tests.support.waiting import wait_for

SPAM = next(each.raw for each in labels(20, seed=1) if each.spam)
QUICK = """
[hardening]
loop = {rounds = 1, messages = 20, queries = 30}
gate = {attacked_messages = 2}
"""


def learn(database):
    lessons = [Lesson(each.raw, "mail", each.spam) for each in site_labels()]
    learn_many(database, READER, lessons, batch="first", via="corpus")


def test_the_installed_entry_points_are_the_projects_and_all_are_tested():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for group, declared in project["entry-points"].items():
        installed = {each.name: each.value for each in entry_points(group=group)}
        assert declared.items() <= installed.items(), "run `pip install -e .` again"
    assert set(project["entry-points"]["hauberk.trainers"]) <= set(FAMILIES)


def test_an_unknown_family_names_the_others_and_the_cure_for_a_stale_install():
    with pytest.raises(HauberkError, match=r"installed: .*svm.*pip install -e \."):
        model_class("svn")


def test_a_family_is_trained_hardened_and_served(database, tmp_path):
    learn(database)
    state, config = database.state, tmp_path / "quick.toml"
    config.write_text(QUICK)
    [trained] = hauberk_json("train", "--family", "svm", "--activate", state=state)
    assert trained["from_samples"] == ["sms"]

    [verdict] = hauberk_json("scan", "--explain", "-", stdin=SPAM, state=state)
    assert verdict["model"] == trained["model"]
    assert verdict["evidence"]

    with Gateway(tmp_path) as gateway:
        gateway.send(SPAM)
        [delivered] = wait_for(lambda: list(state.glob("**/new/*")))
    assert f"X-Hauberk-Model: {trained['model']}" in delivered.read_text()

    [run] = hauberk_json("harden", "--config", config, state=state)
    assert run["model"].startswith("svm-")
    assert run["promoted"] == (run["model"] != trained["model"])
    assert "too little data" not in " ".join(run["reasons"])


def test_training_without_torch_gives_the_command_that_installs_it(database, tmp_path):
    learn(database)
    environment = without(tmp_path, "torch")
    done = hauberk(
        "train", "--family", "lstm", state=database.state, succeeds=False, env=environment
    )
    assert "pip install 'torch>=" in done.stderr


def test_serving_these_families_needs_no_training_library(database, tmp_path):
    for family in WORD_FAMILIES:
        Registry(database).add(fitted(family))
    program = """if True:
        import sys, pathlib
        from gateway.message import Reader
        from gateway.store.database import Database
        from gateway.store.models import Registry
        registry, message = Registry(Database(pathlib.Path(sys.argv[1]))), Reader().read(b"tonic")
        for name in sys.argv[2:]:
            print(registry.load(name).scores([message])[0])
    """
    names = [fitted(family).name for family in WORD_FAMILIES]
    scores = subprocess.check_output(
        [sys.executable, "-c", program, database.state, *names],
        env=without(tmp_path, "torch", "sklearn", "gensim"),
    )
    expected = [fitted(family).scores([READER.read(b"tonic")])[0] for family in WORD_FAMILIES]
    assert list(map(float, scores.split())) == pytest.approx(expected)


def test_a_node_without_a_versions_library_judges_by_the_one_before(database, tmp_path):
    before = activate(database)
    activate(database, fitted("svm"))
    environment = without(tmp_path, "scipy")
    [verdict] = hauberk_json("scan", "-", stdin=SPAM, state=database.state, env=environment)
    assert verdict["model"] == before.name


def test_the_gate_compares_across_families():
    examples = labels(300, seed=2)
    ham = [each for each in examples if not each.spam]
    good, untaught = fitted("svm"), FAMILIES["naive-bayes"](labels()[:2] + labels()[-20:])

    def ruling(candidate, active):
        return try_candidate(
            candidate,
            active,
            active,
            held_out=HeldOut(examples),
            new_labels=[],
            attacker=Attacker(READER, ham, 0, 10),
            settings=GateSettings(attacked_messages=1),
            pace=Pace(),
        )

    assert not ruling(untaught, good).passed
    assert ruling(good, untaught).passed
