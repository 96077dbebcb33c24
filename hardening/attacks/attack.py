"""What a recipe consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gateway.message import CHANNELS, Channel, Message
from gateway.scoring.canonical import language
from hardening.attacks.outcome import Budget
from hardening.attacks.trial import Constraint, Trial


@dataclass(frozen=True, slots=True)
class Attack:
    name: str
    summary: str
    search: Callable[[Trial], None]
    constraints: tuple[Callable[[Trial], Constraint], ...] = ()
    budget: Budget = field(default_factory=Budget)  # used when the caller states none
    channels: tuple[Channel, ...] = CHANNELS
    languages: tuple[str, ...] = ("en", "zh", "other")
    unseen: bool = False  # kept out of training, so that it shows what carries over
    # Run only when named: it is slow, needs an extra, or makes copies that would mislead training.
    optional: bool = False
    # Loads the attack's data, or raises NotRun.
    prepare: Callable[[], object] = lambda: None

    def applies_to(self, message: Message) -> bool:
        return message.channel in self.channels and language(message.text) in self.languages
