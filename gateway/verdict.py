"""What judging a message comes to."""

from dataclasses import dataclass

from gateway.message import Message
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.model import Evidence


@dataclass(frozen=True, slots=True)
class Verdict:
    score: float
    model: str
    # None when the message is past a limit. Then `error` names the limit, and it counts as spam.
    message: Message | None
    error: str | None = None
    padding_proof: bool = False
    # Filled in only on request.
    evidence: tuple[Evidence, ...] = ()

    @property
    def spam(self) -> bool:
        return self.score >= SPAM_THRESHOLD
