"""What a study is given for a command line, and which command lines are refused."""

import shlex

import pytest
from typer.testing import CliRunner

from gateway.errors import HauberkError
from hardening.studies.enron_attacks.differences import differences
from hardening.studies.enron_attacks.options import Options
from hardening.studies.findings import Findings
from hauberk.cli.study import app


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command line up to the study. Gives its messages, its options and any remarks."""
    given = []

    def study(run, **options):
        given[:] = [run.examples, *options.values()]
        return Findings("Title", "a paper", "Summary", [])

    def invoke(line):
        arguments = [*shlex.split(line), "--state", "state"]
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return *given, done.stderr

    for name in ("enron_attacks", "prompt_zh"):
        monkeypatch.setattr(f"hardening.studies.{name}.study.study", study)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("label,text\nham,see you\nspam,win cash\n")
    (tmp_path / "index").write_text("ham ham/1.eml\nspam spam/1.eml\n")
    for kind in ("ham", "spam"):
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "1.eml").write_text(f"From: a@example.org\nSubject: {kind}\n\ntext\n")
    return invoke


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sms-jsma a.csv --corpus sms-collection", "either files or --corpus"),
        ("prompt-zh --ham ham --spam spam --corpus mine", "either files or --corpus"),
        ("sms-jsma --encoding cp1252", "--encoding is for tables"),
        ("prompt-zh index --encoding gbk", "--encoding is for tables"),
        ("prompt-zh . --encoding gbk", "--encoding is for tables"),
        ("enron-attacks --ham ham --spam spam --encoding gbk", "--encoding is for tables"),
        ("prompt-zh --sms", "--sms is for tables"),
        ("prompt-zh index --sms", "--sms is for tables"),
        ("prompt-zh --corpus mine", "corpus add --name mine PATH"),
        ("prompt-zh --ham ham", "both ham and spam"),
        ("prompt-zh a.csv --few 32 --most 20", r"--most \(20\) must be at least --few \(32\)"),
        ("prompt-zh a.csv --quick --few 32 --most 20", "must be at least --few"),
        ("prompt-zh a.csv --few 9", "must be even"),
        ("enron-attacks . --victim svm --bert mine", "add --victim bert"),
        ("enron-attacks . --quick --bert mine", "add --victim bert"),
        ("enron-attacks . --victim svm --epochs 3", "--epochs is for .* --victim naive-bayes"),
        ("enron-attacks . --victim svm --jobs 2", "--jobs is for .* --victim naive-bayes"),
        ("enron-attacks . --epochs 0 --epoch-share 0.5", "--epoch-share is for .* --epochs above"),
        ("enron-attacks . --epochs 0 --tested 5", "--tested is for"),
        ("enron-attacks . --epochs 0 --longest-tested 50", "--longest-tested is for"),
        ("enron-attacks . --epoch-share 0", "above 0 and at most 1"),
        ("enron-attacks . --victim knn", "no victim called 'knn'"),
    ],
)
def test_an_option_that_conflicts_or_would_do_nothing_is_refused(command, line, cause):
    with pytest.raises(HauberkError, match=cause):
        command(line)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("prompt-zh", {"few": 32, "most": 10_000, "seeds": 3, "steps": 400}),
        ("prompt-zh --most 21", {"few": 20, "most": 21}),
        ("prompt-zh --quick --most 20", {"few": 8, "most": 20, "seeds": 1}),
        ("prompt-zh --quick --few 64", {"few": 64, "most": 64}),
        ("prompt-zh --quick --seeds 3 --steps 400", {"seeds": 3, "steps": 400, "tokens": 24}),
        ("enron-attacks --quick --examples 50", {"examples": 50, "epochs": 2}),
        ("enron-attacks --victim svm --epochs 0", {"victims": ("svm",), "examples": 50}),
        (
            "enron-attacks --victim 'Naive Bayes' --victim hauberk --victim naive-bayes",
            {"victims": ("naive-bayes", "window")},
        ),
        (
            "enron-attacks --attack BERT-Attack --attack pwws",
            {"attackers": ("openattack-bert", "openattack-pwws")},
        ),
    ],
)
def test_what_is_given_outranks_the_defaults_and_titles_do_for_names(command, line, expected):
    _, options, _ = command(f"{line} a.csv")
    assert {name: getattr(options, name) for name in expected} == expected


@pytest.mark.parametrize("data", ["index", "--ham ham --spam spam"])
def test_mail_is_labelled_by_an_index_or_by_the_options(command, data):
    examples, _, _ = command(f"prompt-zh {data}")
    assert [(e.message.subject, e.spam) for e in examples] == [("ham", False), ("spam", True)]


def test_files_of_one_text_a_line_are_read_as_the_refusal_advises(command, tmp_path):
    (tmp_path / "good.txt").write_text("你好\n再见\n", encoding="gbk")
    (tmp_path / "bad.txt").write_text("红包\n", encoding="gbk")
    line = "prompt-zh --ham good.txt --spam bad.txt"
    with pytest.raises(HauberkError, match="Pass --sms"):
        command(line)
    examples, _, _ = command(f"{line} --sms --encoding gbk")
    assert [each.message.text for each in examples] == ["你好", "再见", "红包"]


def test_a_table_is_read_in_its_encoding_and_rows_left_out_are_told(command, tmp_path):
    (tmp_path / "b.csv").write_text("标签,内容\n正常,你好\n垃圾,红包\n垃圾,\n", encoding="gbk")
    examples, _, remarks = command("prompt-zh b.csv --encoding gbk")
    assert [each.message.text for each in examples] == ["你好", "红包"]
    assert "Left out 1: a label with no text" in remarks


def test_a_report_describes_training_only_if_a_victim_is_trained():
    for victim, trained in (("svm", False), ("naive-bayes", True)):
        assert ("epoch" in " ".join(differences(Options(victims=(victim,))))) == trained
