"""Stores a run's finding and acts on it.

The order of the writes makes a kill harmless: a stored candidate does nothing, a report that waits
can be approved by hand, and `settle` notices an activation that its report does not yet show.
"""

from collections.abc import Callable

from gateway.scoring.version import Version
from gateway.store.alerts import Alerts
from gateway.store.database import Database
from gateway.store.models import Registry
from gateway.store.reports import Report, Reports
from hardening import promotion
from hardening.report.charts import draw
from hardening.report.figures import details, headline
from hardening.report.summary import mail_summary
from hardening.run import Finding
from hardening.settings import HardeningSettings

LABELS_ALERT = "hardening-labels"
_TREND = 29


def record(
    database: Database,
    finding: Finding,
    incumbent: Version,
    anchor: Version,
    settings: HardeningSettings,
    *,
    unattended: bool = False,
    before_writing: Callable[[], None] = lambda: None,
) -> Report:
    reports, alerts = Reports(database), Alerts(database)
    figures, top = details(finding, anchor.name, settings), headline(finding)
    charts = draw(figures, [*(each.headline for each in reversed(reports.recent(_TREND))), top])
    candidate = finding.attempt.hardened.version if finding.attempt else None

    before_writing()
    promotion.settle(database)
    # The schedule must not bring back, from the same labels, what was just taken away.
    unwanted = unattended and any(
        each.decision in ("rolled back", "declined")
        and (each.incumbent, each.headline["last_label"]) == (incumbent.name, finding.last_label)
        for each in reports.recent()
    )
    if candidate and finding.passed:
        Registry(database).add(candidate)
        for older in reports.recent(decision="waiting"):
            promotion.decide(database, older, "superseded", "A later run made a new candidate.")
    report_id = reports.add(
        passed=finding.passed,
        reasons=[reason.text for reason in finding.reasons],
        incumbent=incumbent.name,
        candidate=candidate.name if candidate else None,
        headline=top,
        details=figures,
        charts=charts,
    )
    if finding.passed and unwanted:
        note = "One made from the same labels was turned down, so this one needs approval."
        reports.decide(report_id, "waiting", "waiting", note)
    if finding.passed and (unwanted or settings.approval):
        alerts.raise_(promotion.WAITING_ALERT, f"Report {report_id} has a candidate to approve.")
    elif finding.passed:
        promotion.approve(database, report_id)
    if finding.audit.objections:
        alerts.raise_(LABELS_ALERT, f"{finding.audit.objections[0].text} See report {report_id}.")
    else:
        alerts.clear(LABELS_ALERT)

    report = reports.get(report_id)
    if settings.summary_to:
        mail_summary(database, report, settings.summary_to)
    promotion.prune(database, settings)
    return report
