"""What becomes of a candidate that passed the gate. Serving processes import this."""

from gateway.errors import HauberkError
from gateway.store.alerts import Alerts
from gateway.store.database import Database
from gateway.store.jobs import Jobs
from gateway.store.models import ActiveModelChanged, Registry
from gateway.store.reports import Decision, Report, Reports
from hardening.report.files import remove_files, write_files
from hardening.settings import HardeningSettings

WAITING_ALERT = "hardening-waiting"


def approve(database: Database, report_id: int, note: str = "") -> Report:
    """Activate a waiting candidate, unless the model that it beat is no longer the active one."""
    report = _waiting(database, report_id)
    assert report.candidate is not None
    registry = Registry(database)
    try:
        reason = f"passed the gate in report {report_id}"
        registry.activate(report.candidate, reason, expected=report.incumbent, by_gate=True)
    except ActiveModelChanged:
        if (active := registry.active_name()) != report.candidate:
            note = f"{active} was activated in the meantime, and it was not compared with that."
            return decide(database, report, "superseded", note)
    return decide(database, report, "promoted", note)


def decline(database: Database, report_id: int, note: str = "") -> Report:
    return decide(database, _waiting(database, report_id), "declined", note)


def decide(database: Database, report: Report, decision: Decision, note: str) -> Report:
    reports = Reports(database)
    reports.decide(report.id, report.decision, decision, note)
    if not reports.recent(1, "waiting"):
        Alerts(database).clear(WAITING_ALERT)
    write_files(database, report.id)
    return reports.get(report.id)


def settle(database: Database) -> None:
    """Bring the reports up to date after a rollback, an activation, a kill or an erasure."""
    reports, history = Reports(database), Registry(database).history()
    active = next(each for each in history if not each.rolled_back)
    for report in reports.recent():
        if report.decision not in ("waiting", "promoted"):
            continue
        since = (each for each in history if each.time >= report.created)
        own = next((each for each in since if each.name == report.candidate), None)
        if own and own.rolled_back:
            decide(database, report, "rolled back", own.rollback_reason or "")
        elif report.decision == "waiting" and own:
            decide(database, report, "promoted", "")
        elif report.decision == "waiting" and active.name != report.incumbent:
            decide(database, report, "superseded", f"{active.name} was activated instead.")
    for report_id in reports.forget_erased():
        write_files(database, report_id)


def prune(database: Database, settings: HardeningSettings) -> None:
    registry, reports = Registry(database), Reports(database)
    waiting = [each.candidate for each in reports.recent(decision="waiting") if each.candidate]
    registry.prune(settings.keep_versions, protect=waiting)
    in_use = tuple(filter(None, (registry.active_name(), registry.previous_name())))
    for report_id in reports.prune(settings.keep_reports, protect=in_use):
        remove_files(database, report_id)
    Jobs(database).prune(settings.keep_reports)


def _waiting(database: Database, report_id: int) -> Report:
    report = Reports(database).get(report_id)
    if report.decision != "waiting":
        raise HauberkError(f"report {report_id} has no waiting candidate: it was {report.decision}")
    return report
