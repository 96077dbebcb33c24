import json

import pytest
from typer.testing import CliRunner

from benchmarks import robustness
from gateway.errors import HauberkError
from gateway.store.labels import Labels
from gateway.store.models import Registry
from hauberk.cli.attack import app
from tests.support.models import activate, keyword_version, mail

SPAM = "You have won the lottery, so write back to us today\x1b[31m"


@pytest.fixture
def run(database):
    activate(database)

    def invoke(*arguments):
        arguments = ["--state", str(database.state), *map(str, arguments)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return invoke


def test_it_measures_files_and_changes_nothing(run, database, tmp_path):
    (tmp_path / "a.eml").write_bytes(mail(SPAM))
    (tmp_path / "b.eml").write_bytes(mail("See you soon"))
    before = Registry(database).manifests()
    paths = tmp_path / "a.eml", tmp_path / "b.eml"
    report = json.loads(run("--attack", "jsma", "--attack", "decoy-parts", "--json", *paths))
    assert (report["messages"], report["caught"]) == (2, 1)
    through = {row["attack"]: row["evaded"]["count"] for row in report["attacks"]}
    assert through == {"jsma": 1, "decoy-parts": 0}
    assert report["any"]["mail"]["count"] == 1
    assert Registry(database).manifests() == before
    assert not list(Labels(database).standing(()))


def test_it_shows_evasions_without_obeying_them(run, tmp_path):
    (tmp_path / "texts.txt").write_text(SPAM + "\n")
    shown = run("--sms", "--attack", "textbugger", "--examples", 1, tmp_path / "texts.txt")
    assert "1 of 1" in shown
    assert "\\x1b[31m" in shown
    assert "\x1b" not in shown


def test_without_a_path_it_attacks_the_held_out_samples_under_a_named_model(run, database):
    other = keyword_version({"your": 9.0})
    Registry(database).add(other)
    report = json.loads(run("--model", other.name, "--attack", "spaced", "--queries", 1, "--json"))
    assert report["model"] == other.name
    assert {row["channel"] for row in report["attacks"]} == {"mail", "sms"}
    assert all(row["mean_queries"] == 1 for row in report["attacks"])


def test_an_attack_without_its_data_is_reported_as_not_run(run, monkeypatch):
    monkeypatch.delenv("HAUBERK_OPENATTACK_DATA", raising=False)
    assert "openattack-gan was not run: it" in run("--attack", "openattack-gan")


def test_a_mistake_is_named(run):
    with pytest.raises(HauberkError, match="no attack is called"):
        run("--attack", "nothing")
    with pytest.raises(HauberkError, match="share of words"):
        run("--word-share", 30)


@pytest.mark.acceptance
def test_the_benchmark_prints_its_tables_and_resumes(corpora, tmp_path, capsys):
    arguments = [str(corpora), "--split", "validation", "--messages", "5", "--peers"]
    robustness.main([*arguments, "--cache", str(tmp_path)])
    first = capsys.readouterr()
    robustness.main([*arguments, "--cache", str(tmp_path)])
    second = capsys.readouterr()
    assert first.out.count("| any attack |") == 2
    assert second.out == first.out
    assert "queries" not in second.err
