"""The [policy] section."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from gateway.addresses import Pattern, PatternOrNetwork
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.section import Section


def _points_or_never(value: object) -> object:
    if value != "never" and (isinstance(value, bool) or not isinstance(value, int | float)):
        raise ValueError('give a number of points, or "never"')
    return value


Threshold = Annotated[float | Literal["never"], BeforeValidator(_points_or_never)]


class Rules(Section):
    """What may differ by domain or recipient. There, a key left out comes from the wider scope."""

    tag_at: Threshold = Field(
        default=SPAM_THRESHOLD, description="Mark as spam in the headers from here."
    )
    subject_tag_at: Threshold = Field(
        default="never", description="Also tag the subject from here."
    )
    quarantine_at: Threshold = Field(default="never", description="Hold in quarantine from here.")
    reject_at: Threshold = Field(default="never", description="Refuse from here.")
    subject_tag: str = Field(
        default="[SPAM]", max_length=40, description="Put before a tagged subject."
    )
    observe_only: bool = Field(
        default=False, description="Judge and record, but deliver everything without spam headers."
    )
    block: tuple[PatternOrNetwork, ...] = Field(
        default=(), description="Sender addresses, domains and client networks whose mail is spam."
    )
    block_action: Literal["tag", "quarantine", "reject"] = Field(
        default="reject", description="What happens to mail on the block list."
    )
    allow: tuple[PatternOrNetwork, ...] = Field(
        default=(),
        description="Client networks, and From addresses or domains, whose mail is never spam. "
        "A From address counts only when DKIM or a trusted hop proves it.",
    )

    @field_validator("quarantine_at", "reject_at")
    @classmethod
    def _spares_good_mail(cls, points: Threshold) -> Threshold:
        # In many programs 0 or -1 means "off".
        if points != "never" and points <= 0:
            raise ValueError('0 or less would stop good mail; to switch it off, write "never"')
        return points

    @field_validator("subject_tag")
    @classmethod
    def _is_one_line(cls, tag: str) -> str:
        if not tag.strip() or not tag.isprintable():
            raise ValueError("must be visible text on one line")
        return tag.strip()


class PolicySettings(Rules):
    bypass_authenticated: bool = Field(
        default=True,
        description="Do not judge mail from a user whom the MTA in front has logged in.",
    )
    recipients: dict[Pattern, Rules] = Field(
        default={}, description="Rules for one address, one domain, or the subdomains of a .domain."
    )

    @property
    def subject_tags(self) -> tuple[str, ...]:
        tags = (rules.subject_tag for rules in (self, *self.recipients.values()))
        return tuple(dict.fromkeys(tags))
