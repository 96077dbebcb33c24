import os
import signal
import subprocess
from pathlib import Path

import pytest

from gateway.learning import Lesson, learn_many
from gateway.store.audit import Audit
from gateway.store.jobs import Jobs
from gateway.store.models import Registry
from gateway.store.reports import Reports
from tests.support.commands import COMMAND, hauberk, hauberk_json
from tests.support.hardening import READER, invented_pairs
from tests.support.waiting import wait_for

QUICK = """[hardening]
loop = { rounds = 1, messages = 40, queries = 60 }
gate = { attacked_messages = 10 }
"""


def test_a_new_site_is_refused_for_too_little_data_and_the_command_succeeds(database):
    assert "no reports" in hauberk("reports", "show", state=database.state, succeeds=False).stderr
    [result] = hauberk_json("harden", state=database.state)
    assert (result["promoted"], result["model"]) == (False, Registry(database).active_name())
    assert [deed.action for deed in Audit(database).recent()] == ["hardened"]
    assert "too little data" in result["reasons"][0]
    assert "too little data" in Path(result["report"]).read_text()
    assert "refused" in hauberk("reports", "list", state=database.state).stdout
    assert result["report"] in hauberk("reports", "show", state=database.state).stdout
    failed = hauberk("reports", "approve", 1, state=database.state, succeeds=False)
    assert "it was refused" in failed.stderr


def test_a_killed_run_changes_nothing_and_the_next_one_promotes(database, tmp_path):
    lessons = [Lesson(raw, "mail", spam) for raw, spam in invented_pairs(300)]
    learn_many(database, READER, lessons, batch="first", via="cli")
    registry, jobs, starter = Registry(database), Jobs(database), Registry(database).active_name()
    config = tmp_path / "quick.toml"
    config.write_text(QUICK)

    command = [*COMMAND, "harden", "--state", database.state]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as killed:
        wait_for(lambda: (job := jobs.running()) and job.stage.startswith("Round"), 300)
        assert "already running" in hauberk("harden", state=database.state, succeeds=False).stderr
        killed.send_signal(signal.SIGKILL)
    wait_for(lambda: not jobs.running())
    assert [each.name for each in registry.manifests()] == [starter]
    assert not Reports(database).recent()

    [result] = hauberk_json("harden", "--config", config, state=database.state)
    assert result["promoted"], result["reasons"]
    assert result["model"] == registry.active_name() != starter
    hauberk("models", "rollback", state=database.state)
    [listed] = hauberk_json("reports", "list", state=database.state)
    assert [each["decision"] for each in listed] == ["rolled back"]


@pytest.mark.timeout(900)
def test_the_demo_promotes_swaps_and_leaves_a_real_site_alone(database, tmp_path):
    activations = Registry(database).history()
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    environment = os.environ | {"HAUBERK_STATE": str(database.state), "TMPDIR": str(temporary)}
    [result] = hauberk_json("demo", env=environment)

    def flagged(kind, when):
        return sum(each[when]["spam"] for each in result["messages"] if each["kind"] == kind)

    assert result["promoted"], result["reasons"]
    assert {each["after"]["model"] for each in result["messages"]} == {result["model"]}
    assert result["model"] not in {each["before"]["model"] for each in result["messages"]}
    assert flagged("disguised spam", "after") > flagged("disguised spam", "before")
    assert "model-written" in Path(result["report"]).read_text()
    assert list(temporary.iterdir()) == [Path(result["report"]).parent]
    assert Registry(database).history() == activations
    assert not Reports(database).recent()
