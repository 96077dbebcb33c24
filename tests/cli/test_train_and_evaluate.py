import csv

import pytest

from gateway.store.audit import Audit
from tests.support.commands import hauberk, hauberk_json
from tests.support.models import activate
from training.samples import written_samples


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("label", "text"), *rows])
    return path


@pytest.fixture
def texts(tmp_path):
    samples = [each for each in written_samples() if each.channel == "sms"]
    rows = [("spam" if each.spam else "ham", each.raw.decode()) for each in samples]
    return write_table(tmp_path / "texts.csv", rows)


def test_train_goes_live_only_when_asked(database, texts):
    state, first = database.state, activate(database).name
    hauberk("corpus", "add", texts, state=state)
    (trained,) = hauberk_json("train", state=state)
    assert trained["from_samples"] == ["mail"]
    assert trained["held_out"]["sms"]["auc"] > 0.85
    assert hauberk_json("evaluate", state=state)[0]["model"] == first

    assert hauberk_json("train", "--activate", state=state)[0]["model"] == trained["model"]
    (measured,) = hauberk_json("evaluate", state=state)
    assert (measured["model"], measured["channels"]) == (trained["model"], trained["held_out"])

    hauberk("learn", "--sms", "--spam", "-", stdin=b"Claim your prize", state=state)
    hauberk("corpus", "remove", "texts", state=state)
    assert [deed.action for deed in reversed(Audit(database).recent())] == [
        *("learned messages", "trained a model", "trained and activated a model"),
        *("learned messages", "undid a batch"),
    ]


def test_evaluate_counts_both_kinds_of_mistake(database, tmp_path):
    activate(database)
    rows = [("spam", "viagra"), ("spam", "lottery"), ("spam", "hi"), ("ham", "jackpot")]
    table = write_table(tmp_path / "few.csv", [*rows, ("ham", "lunch")])
    result = hauberk_json("evaluate", "--sms", table, state=database.state)[0]["channels"]["sms"]
    assert (result["spam_caught"]["count"], result["spam_caught"]["total"]) == (2, 3)
    assert (result["false_positives"]["count"], result["false_positives"]["total"]) == (1, 2)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["train"], "needs both ham and spam"),
        (["train", "--family", "oak"], "no model family is called 'oak'"),
        (["evaluate"], "nothing to measure"),
    ],
)
def test_mistakes_are_named(database, command, cause):
    activate(database)
    assert cause in hauberk(*command, state=database.state, succeeds=False).stderr
