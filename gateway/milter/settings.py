"""The [milter] section."""

from pydantic import Field

from gateway.plug import PlugSettings
from gateway.policy import PolicySettings


class MilterSettings(PlugSettings):
    idle_timeout: float = Field(
        default=3600,
        gt=0,
        description="Seconds that the mail server may stay silent. It does while a client uploads.",
    )


def needs_a_way_back(policy: PolicySettings) -> bool:
    """Whether the policy asks for copies to be taken from the mail server and handed back later."""
    blocks_into_quarantine = policy.block and policy.block_action == "quarantine"
    return bool(policy.quarantine_at != "never" or blocks_into_quarantine or policy.recipients)
