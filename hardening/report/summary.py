"""Mails a report's decision to the admin. It quotes no message, so no filter should junk it."""

import socket
import uuid
from collections.abc import Sequence
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid

from gateway.envelope import Envelope
from gateway.store.database import Database
from gateway.store.hold import Copy, Hold
from gateway.store.reports import Report
from hardening.report.files import outcome

_FIGURES = {"junked": "Good mail junked", "missed": "Spam missed", "evaded": "Through under attack"}


def summary(report: Report) -> str:
    figures = [
        "{}: {:.1%} -> {:.1%}".format(title, *report.headline[fault])
        for fault, title in _FIGURES.items()
        if fault in report.headline
    ]
    return "\n".join(filter(None, (outcome(report), report.note, *report.reasons, *figures)))


def mail_summary(database: Database, report: Report, recipients: Sequence[str]) -> None:
    """Queue it in the hold, from which `hauberk serve` delivers and retries it."""
    host = socket.gethostname()
    mail = EmailMessage(SMTP)
    mail["From"] = f"Hauberk <{recipients[0]}>"
    mail["To"] = ", ".join(recipients)
    mail["Subject"] = subject = f"Hauberk report {report.id} on {host}: {report.decision}"
    mail["Date"] = formatdate(localtime=True)
    mail["Message-ID"] = make_msgid(domain=host)
    # With the null sender, this keeps bounces and vacation replies away (RFC 3834).
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(
        f"{summary(report)}\n\nThe whole report: hauberk reports show {report.id}\n",
        cte="quoted-printable",
    )
    copies = [
        Copy(uuid.uuid4().hex, "queued", Envelope("", (to,)), subject=subject, reason="report")
        for to in recipients
    ]
    Hold(database).add((mail.as_bytes(), copies))
