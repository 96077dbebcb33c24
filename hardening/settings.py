"""The [hardening] section of the config file. Every process imports this, so keep it light."""

from pydantic import BaseModel, ConfigDict, Field, field_validator


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class LoopSettings(_Section):
    rounds: int = Field(3, ge=1, le=100, description="Rounds of attacking and refitting in a run.")
    messages: int = Field(
        600, ge=1, description="Spam messages attacked in a round, shared out among the attacks."
    )
    word_share: float = Field(
        0.3, gt=0, le=1, description="The share of a message's words that an attack may edit."
    )
    queries: int = Field(
        500, ge=1, description="Scores that an attack may ask for, for each message."
    )


class GateSettings(_Section):
    min_labels: int = Field(20, ge=0, description="Distinct labelled messages that a run needs.")
    min_held_out: int = Field(
        30, ge=1, description="Held-out messages of each class that a comparison needs."
    )
    attacked_messages: int = Field(
        120, ge=1, description="Held-out spam messages that every attack is tried on."
    )
    significance: float = Field(
        0.05, gt=0, lt=1, description="How unlikely a difference must be by chance to count."
    )
    ham_margin: float = Field(
        0.005, ge=0, lt=1, description="A rise in the share of good mail junked that is tolerated."
    )
    spam_margin: float = Field(
        0.01, ge=0, lt=1, description="A change in the share of spam caught that counts as none."
    )
    max_wrong_labels: float = Field(
        0.1, gt=0, le=1, description="The share of a batch of labels that may look wrong."
    )
    max_slowdown: float = Field(
        3.0, gt=0, description="How many times slower than the active model a candidate may be."
    )
    fast_enough_ms: float = Field(
        2.0, ge=0, description="CPU milliseconds a message that never count as too slow."
    )


class HardeningSettings(_Section):
    schedule: str = Field(
        "30 3 * * *",
        description='When to harden: a crontab line in local time, "every 6h" (s, m, h or d), '
        'or "off".',
    )
    time_budget: float = Field(
        600, gt=0, description="Seconds for a run. Rounds and attacks are cut short to keep to it."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed and data repeat a run.")
    approval: bool = Field(
        False, description="Make a candidate that passes the gate wait for an admin's approval."
    )
    reporter_weight: float = Field(
        10.0, ge=0, description="The most that one user's labels weigh together, in messages."
    )
    trusted_reporters: tuple[str, ...] = Field(
        (), description="Users whose labels count in full, like the admin's."
    )
    keep_versions: int = Field(
        10, ge=2, description="Model versions to keep, besides those that are still needed."
    )
    keep_reports: int = Field(90, ge=1, description="Reports and finished jobs to keep.")
    summary_to: tuple[str, ...] = Field(
        (), description="Addresses that get each report's summary, by way of the next hop."
    )
    loop: LoopSettings = Field(LoopSettings(), description="Attacking and refitting.")
    gate: GateSettings = Field(GateSettings(), description="What a candidate must show.")

    @field_validator("schedule")
    @classmethod
    def _is_a_schedule(cls, text: str) -> str:
        from hardening.timetable import parse_schedule

        parse_schedule(text)
        return text
