"""Rspamd's protocol: the envelope in a request's headers, and the reply to /checkv2. Pure."""

from collections.abc import Sequence
from typing import Any

from gateway.addresses import parse_ip
from gateway.advice import Advice
from gateway.envelope import Client, Envelope


def envelope_of(headers: Sequence[tuple[str, str]]) -> Envelope:
    """Header names are in lower case. Rcpt may be repeated, and may hold a list."""
    one = dict(headers)
    lists = [value for name, value in headers if name == "rcpt"] or [one.get("deliver-to", "")]
    recipients = dict.fromkeys(_bare(each) for listed in lists for each in listed.split(","))
    address = parse_ip(one.get("ip", ""))
    client = Client(
        address=str(address) if address else "",
        name=one.get("hostname", ""),
        helo=one.get("helo", ""),
        authenticated=bool(one.get("user")),
        via_trusted_hop=True,
    )
    return Envelope(_bare(one.get("from", "")), tuple(filter(None, recipients)), client)


def action_name(advice: Advice) -> str:
    if advice.decision.action == "tag":
        return "rewrite subject" if advice.decision.changes.subject_tag else "add header"
    return "reject" if advice.spam else "no action"


def check_reply(advice: Advice) -> dict[str, Any]:
    assessment, changes = advice.assessment, advice.decision.changes
    refusal = assessment.refusal
    reply = {
        "is_skipped": assessment.verdict is None,
        "score": advice.score,
        "required_score": advice.required,
        "action": action_name(advice),
        "symbols": {
            each.name: {"name": each.name, "score": each.points, "options": each.words}
            for each in advice.symbols
        },
        "messages": {"smtp_message": refusal.text.partition(" ")[2]} if refusal else {},
        "message-id": assessment.message_id.strip("<>"),
        "milter": {
            # 0 stands for every field of that name.
            "remove_headers": dict.fromkeys(changes.remove, 0),
            "add_headers": {name: {"value": value, "order": 0} for name, value in changes.add},
        },
    }
    if tag := changes.subject_tag:
        reply["subject"] = f"{tag} {assessment.subject.removeprefix(tag).lstrip()}".strip()
    return reply


def _bare(address: str) -> str:
    return address.strip().removeprefix("<").removesuffix(">")
