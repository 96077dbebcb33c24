"""The [serve] section."""

from pydantic import Field

from gateway.endpoint import Address
from gateway.section import Section

DEFAULT_HTTP = "127.0.0.1:8025"


class ServeSettings(Section):
    http: Address | None = Field(
        default=None,
        description=f"Where the console and the API listen. If not set, {DEFAULT_HTTP}, or a free "
        "port when that one is taken.",
    )
    workers: int | None = Field(
        default=None, ge=1, le=256, description="Mail workers. If not set, one a core, up to 4."
    )
    drain_seconds: float = Field(
        default=30, gt=0, description="How long messages in progress get at a stop or a reload."
    )
    worker_growth_mb: int = Field(
        default=200,
        ge=1,
        description="A mail worker that stays this much larger than it began is replaced.",
    )
