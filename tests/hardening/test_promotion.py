from datetime import timedelta

import pytest

from gateway.errors import HauberkError
from gateway.learning import learn
from gateway.scoring.starter import load_starter
from gateway.store.alerts import Alerts
from gateway.store.models import Registry
from gateway.store.reports import Reports
from gateway.store.shadow import Shadow, ShadowCounts
from hardening import promotion, watch
from hardening.report.files import write_files
from hardening.settings import HardeningSettings
from tests.support.commands import hauberk, hauberk_json
from tests.support.hardening import READER, site_model
from tests.support.models import activate, keyword_version, mail


@pytest.fixture
def registry(database):
    return Registry(database)


def alerts(database):
    return {alert.key for alert in Alerts(database).list()}


def test_a_promotion_moves_the_pointer_and_leaves_the_anchor(record, registry):
    assert record().decision == "promoted"
    assert registry.active_name() == site_model().name
    assert registry.anchor_name() == registry.previous_name() == load_starter().name


def test_a_refused_candidate_is_not_stored(record, registry):
    assert record(changes={"passed": False}).decision == "refused"
    assert [each.name for each in registry.manifests()] == [load_starter().name]


def test_an_activation_during_the_run_is_not_overwritten(database, record, registry):
    chosen = activate(database)
    assert record().decision == "superseded"
    assert registry.active_name() == chosen.name


def test_a_candidate_can_wait_for_approval(database, record, registry):
    report = record(approval=True)
    assert (report.decision, registry.active_name()) == ("waiting", load_starter().name)
    assert promotion.WAITING_ALERT in alerts(database)
    [shown] = hauberk_json("reports", "approve", state=database.state)
    assert (shown["decision"], registry.active_name()) == ("promoted", report.candidate)
    assert not alerts(database)


def test_a_declined_candidate_cannot_be_approved(database, record, registry):
    report = record(approval=True)
    assert "declined" in hauberk("reports", "refuse", report.id, state=database.state).stdout
    with pytest.raises(HauberkError, match="it was declined"):
        promotion.approve(database, report.id)
    assert registry.active_name() == load_starter().name


def test_a_later_candidate_takes_the_place_of_a_waiting_one(database, record):
    record(approval=True)
    record(approval=True)
    assert [each.decision for each in Reports(database).recent()] == ["waiting", "superseded"]


def test_the_schedule_does_not_bring_back_what_was_rolled_back(database, record, registry):
    first = record()
    registry.rollback("it junked the payroll")
    assert record(unattended=True).decision == "waiting"
    assert registry.active_name() == load_starter().name
    assert promotion.WAITING_ALERT in alerts(database)
    assert Reports(database).get(first.id).note == "it junked the payroll"


def test_a_kill_between_activation_and_report_is_put_right(database, record, registry):
    report = record(approval=True)
    registry.activate(report.candidate, by_gate=True)
    promotion.settle(database)
    assert Reports(database).get(report.id).decision == "promoted"


def test_pruning_spares_what_is_active_previous_or_waiting(database, record, registry):
    promoted = record()
    refused = [record(changes={"passed": False}) for _ in range(3)]
    pages = [write_files(database, each.id) for each in refused]
    spare = [keyword_version({"word": points}) for points in range(4)]
    for version in spare:
        registry.add(version)
    promotion.prune(database, HardeningSettings(keep_reports=1, keep_versions=2))
    assert [each.id for each in Reports(database).recent()] == [refused[-1].id, promoted.id]
    assert [page.exists() for page in pages] == [False, False, True]
    kept = [load_starter(), site_model(), *spare[2:]]
    assert [each.name for each in registry.manifests()] == [each.name for each in kept]


@pytest.fixture
def old_model(database, registry):
    """The gate has replaced it with one that takes "payroll" for spam."""
    old, new = activate(database), keyword_version({"payroll": 9.0})
    registry.add(new)
    registry.activate(new.name, by_gate=True)
    return old.name


def look(database):
    watch.Watch(database, READER, HardeningSettings()).look()


def report_junked(database, reporters):
    for number, reporter in enumerate(reporters):
        words = " ".join(f"{letter * (number + 2)}x" for letter in "abcdefgh")
        learn(database, READER, mail(f"payroll {words}"), "mail", False, reporter)


def test_live_verdicts_that_diverge_raise_an_alert_and_no_more(database, registry, old_model):
    Shadow(database).add(registry.activation().id, ShadowCounts(compared=300, newly_spam=6))
    look(database)
    assert not alerts(database)
    Shadow(database).add(registry.activation().id, ShadowCounts(compared=100, newly_ham=30))
    look(database)
    assert alerts(database) == {watch.DIVERGENCE_ALERT}
    assert registry.active_name() != old_model
    registry.rollback()
    look(database)
    assert not alerts(database)


@pytest.mark.parametrize("reporters", [[""] * 5, [f"user{n}@example.org" for n in range(5)]])
def test_a_rise_in_flagged_good_mail_rolls_back(database, registry, old_model, reporters):
    report_junked(database, reporters)
    look(database)
    assert registry.active_name() == old_model
    look(database)
    assert watch.ROLLBACK_ALERT in alerts(database)


def test_one_user_cannot_force_a_rollback(database, registry, old_model):
    report_junked(database, ["eve@example.org"] * 20)
    look(database)
    assert registry.active_name() != old_model


def test_a_few_mistakes_in_heavy_traffic_are_no_rise(database, registry, old_model):
    Shadow(database).add(registry.activation().id, ShadowCounts(compared=100_000))
    report_junked(database, [""] * 6)
    look(database)
    assert registry.active_name() != old_model


def test_a_model_past_its_probation_is_left_alone(database, registry, old_model, monkeypatch):
    monkeypatch.setattr(watch, "PROBATION", timedelta())
    report_junked(database, [""] * 6)
    look(database)
    assert registry.active_name() != old_model
