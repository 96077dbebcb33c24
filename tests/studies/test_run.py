"""What the studies share: checkpoints, the report and the choice of data."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gateway.errors import HauberkError
from hardening.report.charts import chart
from hardening.studies.findings import Cell, Chart, Comparison, Findings, Section, Table
from hardening.studies.report import write_report
from hardening.studies.run import Run
from tests.support.attacking import READER, sms
from tests.support.commands import hauberk
from training.fitting import fit_version


@pytest.fixture
def run(tmp_path):
    return Run([sms("win a prize"), sms("see you", spam=False)], READER, tmp_path)


def test_a_finished_step_is_not_done_again_and_an_interrupted_one_is(run):
    def interrupted():
        raise KeyboardInterrupt

    assert run.step("first", {}, lambda: (1, 2)) == [1, 2]
    with pytest.raises(KeyboardInterrupt):
        run.step("second", {}, interrupted)
    assert run.step("first", {}, interrupted) == [1, 2]
    assert run.step("second", {}, lambda: 3) == 3


@pytest.mark.parametrize("suffix", ["json", "safetensors"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_or_damaged_checkpoint_is_made_again(run, suffix, harm):
    version = fit_version([replace(each, side="training") for each in run.examples])
    for _ in range(2):
        assert run.model("model", {}, lambda: version).name == version.name
        assert run.arrays("arrays", {}, lambda: {"ones": np.ones(3)})["ones"].sum() == 3
        for path in list(run.folder.glob(f"checkpoints/*.{suffix}")):
            harm(path)


def test_other_options_or_data_never_find_a_checkpoint(run):
    run.step("step", {"size": 1}, lambda: "old")
    assert run.step("step", {"size": 2}, lambda: "new") == "new"
    relabelled = [replace(each, spam=not each.spam) for each in run.examples]
    for change in (
        {"seed": 1},
        {"quick": True},
        {"examples": run.examples[:1]},
        {"examples": relabelled},
    ):
        assert replace(run, **change).step("step", {"size": 1}, lambda: "new") == "new"


def test_messages_that_are_read_or_grouped_otherwise_do_not_resume(run):
    run.check_resumable()
    run.check_resumable()
    regrouped = replace(run, examples=[replace(each, group="other") for each in run.examples])
    retagged = replace(run, reader=replace(READER, subject_tags=("[JUNK]",)))
    for changed in (regrouped, retagged):
        with pytest.raises(HauberkError, match="pass --fresh"):
            changed.check_resumable()
    regrouped.forget()
    regrouped.check_resumable()


def test_starting_afresh_spares_the_users_own_files(run):
    run.step("step", {}, lambda: "old")
    own = run.folder / "checkpoints" / "my.model.json"
    own.write_text("mine")
    run.forget()
    assert run.step("step", {}, lambda: "new") == "new"
    assert own.read_text() == "mine"


def test_the_report_stands_alone_and_keeps_text_as_text(run):
    text = "<script>alert(1)</script> https://spam.example/\u202e"
    section = Section(
        "Part",
        charts=[Chart("curve", "Curve", "Caption", lambda: chart("across", "up")[0])],
        tables=[Table("Mail", ("Kind", "Text"), [(text, Cell(text, text, 0.5))])],
    )
    compared = Comparison("F1", "0.94", "0.97", "0.99", met=False)
    write_report("name", run, Findings("Title", "a paper.", "Summary", [compared], [section]))

    page = (run.folder / "report.html").read_text()
    assert all(each in page for each in ("0.94", "0.97", "missed", "<svg", "&lt;script&gt;"))
    assert not any(each in page for each in ("<script", "https://", "http://", "\u202e"))
    [stored] = json.loads((run.folder / "report.json").read_text())["comparisons"]
    assert (stored["published"], stored["ours"], stored["met"]) == ("0.94", "0.97", False)
    assert "xmlns" in (run.folder / "curve.svg").read_text()


def test_without_data_it_says_how_to_get_some(tmp_path):
    done = hauberk("study", "enron-attacks", state=tmp_path, succeeds=False)
    assert "hauberk corpus fetch enron" in done.stderr
