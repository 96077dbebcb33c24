"""Replies as spamd words them. Exim reads them with sscanf, so even their order matters. Pure."""

import re

from gateway.advice import Advice
from gateway.message.headers import split_message
from gateway.rspamd import action_name
from gateway.smtp.content import with_sound_start
from gateway.spamd.request import Request

CHECKS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
PONG = b"SPAMD/1.5 0 PONG\r\n"
# From sysexits.h.
DATA_ERROR, UNAVAILABLE, TRY_AGAIN, PROTOCOL_ERROR = 65, 69, 75, 76

_OK = "SPAMD/1.1 0 EX_OK\r\n"
_MBOX_LINE = re.compile(rb"From (?! *:).*\n")


def failure(code: int, text: str) -> bytes:
    return f"SPAMD/1.0 {code} {text}\r\n".encode("ascii", "replace")


def told(*done: str) -> bytes:
    return "".join((_OK, *(f"{what}: local\r\n" for what in done), "\r\n\r\n")).encode()


def verdict(request: Request, advice: Advice) -> bytes:
    if request.is_rspamc:
        return _as_rspamd(advice)
    words = ("No", "Yes") if request.verb == "REPORT_IFSPAM" else ("False", "True")
    status = f"Spam: {words[advice.spam]} ; {advice.score:.1f} / {advice.required:.1f}\r\n"
    body = _body(request, advice)
    # Exim says 1.2, and fails on a Content-length beside the status.
    has_length = request.version >= 1.3 and request.verb != "CHECK"
    length = f"Content-length: {len(body)}\r\n" if has_length else ""
    return f"{_OK}{length}{status}\r\n".encode() + body


def _body(request: Request, advice: Advice) -> bytes:
    match request.verb:
        case "SYMBOLS":
            names = ",".join(symbol.name for symbol in advice.symbols)
            return (names if request.version >= 1.3 else f"{names}\r\n").encode()
        case "REPORT" | "REPORT_IFSPAM" if advice.spam or request.verb == "REPORT":
            return _report(advice).encode()
        case "PROCESS":
            return _marked(advice)
        case "HEADERS":
            marked = _marked(advice)
            return marked[: len(marked) - len(split_message(marked)[1])]
    return b""


def _marked(advice: Advice) -> bytes:
    raw = advice.assessment.raw
    # procmail passes the mbox line along, and needs it back on top.
    above = found[0] if (found := _MBOX_LINE.match(raw)) else b""
    return advice.decision.changes.apply(with_sound_start(raw[len(above) :]), above)


def _report(advice: Advice) -> str:
    lines = [f"Hauberk: {advice.score:.1f} points, {advice.required:.1f} required"]
    for symbol in advice.symbols:
        lines.append(f"{symbol.points:5.1f} {symbol.name}")
        lines += [f"      {word}" for word in symbol.words]
    return "\n".join(lines) + "\n"


def _as_rspamd(advice: Advice) -> bytes:
    lines = [
        "RSPAMD/1.3 0 EX_OK",
        f"Metric: default; {advice.spam}; {advice.score:.2f} / {advice.required:.2f} / 0.0",
        f"Action: {action_name(advice)}",
        *(f"Symbol: {symbol.name}({symbol.points:.2f})" for symbol in advice.symbols),
    ]
    return "".join(f"{line}\r\n" for line in lines).encode()
