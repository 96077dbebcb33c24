"""A verdict as the command line and the API report it."""

from dataclasses import asdict
from typing import Any

from gateway.message import Channel
from gateway.policy import Policy
from gateway.verdict import Verdict


def describe_verdict(
    name: str,
    verdict: Verdict,
    policy: Policy,
    recipient: str = "",
    *,
    channel: Channel = "mail",
    explain: bool = False,
) -> dict[str, Any]:
    description: dict[str, Any] = {
        "id": name,
        "spam": verdict.spam,
        "score": verdict.score,
        "action": policy.decide(verdict, recipient, can_refuse=channel == "mail").action,
        "model": verdict.model,
        "padding_proof": verdict.padding_proof,
    }
    if verdict.error:
        description["error"] = verdict.error
    if explain:
        message = verdict.message
        description["text"] = message.text if message else ""
        description["evidence"] = [asdict(item) for item in verdict.evidence]
        description["hidden"] = message.hidden if message else ""
        description["notes"] = list(message.notes) if message else []
    return description
