"""Turn a written mail into real bytes. The label is never passed in, so it cannot show."""

import hashlib
import html
import re
from datetime import UTC, datetime, timedelta
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import format_datetime, formataddr

LINK = re.compile(r"\[([^\[\]]+)\]\(([^\s()]+)\)")
FIRST_DATE = datetime(2025, 1, 1, tzinfo=UTC)
UTF8 = Charset("utf-8")
UTF8.body_encoding = QP
# The older policy writes headers several times as fast as email.policy.SMTP.
POLICY = compat32.clone(linesep="\r\n")


def render_mail(sender: str, subject: str, body: str) -> bytes:
    """Plain, HTML or both, as a hash of the text decides. In the body, [text](url) is a link."""
    digest = hashlib.sha256(f"{sender}\n{subject}\n{body}".encode()).hexdigest()
    draw = int(digest, 16)
    mail: Message
    match draw % 3:
        case 0:
            mail = _plain_part(body)
        case 1:
            mail = _html_part(body)
        case _:
            mail = MIMEMultipart("alternative", digest[:24], [_plain_part(body), _html_part(body)])
    name, _, address = sender.removesuffix(">").partition("<")
    mail["From"] = formataddr((name.strip().strip('"'), address))
    mail["To"] = "recipient@example.org"
    encoded = Header(subject, UTF8, header_name="Subject")
    mail["Subject"] = subject if subject.isascii() else encoded.encode()
    mail["Date"] = format_datetime(FIRST_DATE + timedelta(minutes=draw % 500_009))
    mail["Message-ID"] = f"<{digest[24:44]}@{address.rpartition('@')[2]}>"
    return mail.as_bytes(policy=POLICY)


def _plain_part(body: str) -> Message:
    return _text_part(LINK.sub(r"\1 <\2>", body), "plain")


def _html_part(body: str) -> Message:
    linked = LINK.sub(r'<a href="\2">\1</a>', html.escape(body))
    paragraphs = linked.replace("\n\n", "</p><p>").replace("\n", "<br>\n")
    return _text_part(f"<html><body><p>{paragraphs}</p></body></html>", "html")


def _text_part(text: str, subtype: str) -> Message:
    return MIMEText(text + "\n", subtype, UTF8)  # type: ignore[arg-type]  # it takes a Charset too
