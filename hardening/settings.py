"""The [hardening] section of the config file. Every process imports this, so keep it light."""

from typing import Annotated

from pydantic import AfterValidator, Field

from gateway.section import Section


def _is_a_schedule(text: str) -> str:
    from hardening.timetable import parse_schedule

    parse_schedule(text)
    return text


Schedule = Annotated[str, AfterValidator(_is_a_schedule)]


class LoopSettings(Section):
    rounds: int = Field(
        default=3, ge=1, le=100, description="Rounds of attacking and refitting in a run."
    )
    messages: int = Field(
        default=3000,
        ge=1,
        description="Spam messages attacked in a round, shared out among the attacks.",
    )
    queries: int = Field(
        default=500, ge=1, description="Scores that an attack may ask for, for each message."
    )


class GateSettings(Section):
    min_labels: int = Field(
        default=20, ge=0, description="Distinct labelled messages that a run needs."
    )
    min_held_out: int = Field(
        default=30, ge=1, description="Held-out messages of each class that a comparison needs."
    )
    attacked_messages: int = Field(
        default=120, ge=1, description="Held-out spam messages that every attack is tried on."
    )
    significance: float = Field(
        default=0.05,
        gt=0,
        lt=1,
        description="How unlikely a difference must be by chance to count.",
    )
    ham_margin: float = Field(
        default=0.005,
        ge=0,
        lt=1,
        description="A rise in the share of good mail junked that is tolerated.",
    )
    spam_margin: float = Field(
        default=0.01,
        ge=0,
        lt=1,
        description="A change in the share of spam caught that counts as none.",
    )
    max_wrong_labels: float = Field(
        default=0.15, gt=0, le=1, description="The share of a batch of labels that may look wrong."
    )
    max_slowdown: float = Field(
        default=3.0,
        gt=0,
        description="How many times slower than the active model a candidate may be.",
    )
    fast_enough_ms: float = Field(
        default=2.0, ge=0, description="CPU milliseconds a message that never count as too slow."
    )


class HardeningSettings(Section):
    schedule: Schedule = Field(
        default="30 3 * * *",
        description='When to harden: a crontab line in local time, "every 6h" (s, m, h or d), '
        'or "off".',
    )
    time_budget: float = Field(
        default=600,
        gt=0,
        description="Seconds for a run. Rounds and attacks are cut short to keep to it.",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The same seed and data repeat a run.")
    jobs: int | None = Field(
        default=None,
        ge=1,
        le=256,
        description="Processes that attack. If not set, one for each core but one, up to 4.",
    )
    scheduler: str | None = Field(
        default=None,
        description="A [Dask scheduler](scaling.md#attacks-on-many-cores) whose workers attack "
        "instead, such as tcp://dask:8786. Needs the dask extra.",
    )
    approval: bool = Field(
        default=False,
        description="Make a candidate that passes the gate wait for an admin's approval.",
    )
    reporter_weight: float = Field(
        default=0.3,
        ge=0,
        description="What one user's corrections weigh together. An admin's label weighs 1.",
    )
    trusted_reporters: tuple[Annotated[str, AfterValidator(str.lower)], ...] = Field(
        default=(), description="Users whose labels count in full, like the admin's."
    )
    keep_versions: int = Field(
        default=10, ge=2, description="Model versions to keep, besides those that are still needed."
    )
    keep_reports: int = Field(default=90, ge=1, description="Reports and finished jobs to keep.")
    summary_to: tuple[str, ...] = Field(
        default=(), description="Addresses that get each report's summary, by way of the next hop."
    )
    loop: LoopSettings = Field(default_factory=LoopSettings, description="Attacking and refitting.")
    gate: GateSettings = Field(
        default_factory=GateSettings, description="What a candidate must show."
    )
