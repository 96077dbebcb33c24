"""The whole job with real processes: learn, train, relay, harden on schedule, swap live."""

import re
import time
from contextlib import closing
from itertools import groupby
from random import Random

import pytest

from gateway.store.jobs import Jobs
from gateway.store.reports import Reports
from tests.support.commands import hauberk, hauberk_json
from tests.support.gateway import Gateway
from tests.support.next_hop import NextHop
from tests.support.waiting import wait_for

CORPORA = ("spamassassin", "modern")
SCHEDULE = '[hardening]\nschedule = "every 2s"\n'
SMALLER_RUN = "loop = { rounds = 2, messages = 300 }\ngate = { attacked_messages = 50 }\n"


def files(corpora, split, label="*"):
    return sorted(p for name in CORPORA for p in (corpora / name / split).glob(f"{label}/*.eml"))


def on_the_wire(raw):
    """What any SMTP client does to a stored file: CRLF line ends, and one at the end."""
    return re.sub(rb"\r\n|\r|\n", b"\r\n", raw).removesuffix(b"\r\n") + b"\r\n"


def evasion(state, model, spam):
    attacks = ("--attack", "textbugger", "--attack", "jsma", "--attack", "good-words")
    [report] = hauberk_json("attack", *spam, *attacks, "--model", model, "--seed", 7, state=state)
    evaded = [each["evaded"] for each in report["attacks"]]
    return sum(each["count"] for each in evaded) / sum(each["total"] for each in evaded)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("run", "attacked"),
    [
        pytest.param(SMALLER_RUN, 40, id="smaller-run"),
        pytest.param("", 200, id="default-run", marks=pytest.mark.acceptance),
    ],
)
def test_mail_flows_unharmed_while_a_scheduled_run_swaps_in_a_harder_model(
    corpora, database, tmp_path, run, attacked
):
    state, jobs = database.state, Jobs(database)
    for name in CORPORA:
        train = corpora / name / "train"
        hauberk("learn", "--ham", train / "ham", "--spam", train / "spam", state=state)
    hauberk("train", "--activate", state=state)
    [plain] = hauberk_json("models", "show", state=state)
    assert not plain["hardened"]

    mails = [on_the_wire(path.read_bytes()) for path in files(corpora, "test")]
    Random(0).shuffle(mails)
    last = len(mails) - 100
    with (
        NextHop() as hop,
        Gateway(tmp_path, upstream=hop.address, config=SCHEDULE + run) as gateway,
    ):
        first_job = wait_for(jobs.running)
        with closing(gateway.connect()) as client:
            for number, raw in enumerate(mails):
                # Keep pace with the run, so that mail is flowing at each of its stages.
                while (job := jobs.get(first_job.id)).state == "running" and (
                    number > last * job.progress + 50
                ):
                    client.noop()
                    time.sleep(0.2)
                if (
                    job.state != "running"
                    and hop.arrivals[-1].header("X-Hauberk-Model") == plain["name"]
                ):
                    time.sleep(0.2)
                assert client.sendmail("ann@sender.example", f"n{number}@example.org", raw) == {}
        assert gateway.stop() == 0
    assert (first_job.asked_by, job.state) == ("schedule", "done"), job
    report = Reports(database).recent()[-1]
    assert report.decision == "promoted", report.reasons

    arrived = [(each.recipients, each.body) for each in hop.arrivals]
    sent = [([f"n{n}@example.org"], raw.partition(b"\r\n\r\n")[2]) for n, raw in enumerate(mails)]
    assert [recipients for recipients, _ in arrived] == [recipients for recipients, _ in sent]
    assert [one[0] for one, other in zip(sent, arrived, strict=True) if one != other] == []
    models = [name for name, _ in groupby(each.header("X-Hauberk-Model") for each in hop.arrivals)]
    assert models == [plain["name"], report.candidate]

    spam = Random(0).sample(files(corpora, "test", "spam"), attacked)
    assert evasion(state, report.candidate, spam) < evasion(state, plain["name"], spam)
