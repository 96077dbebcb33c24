"""The [spamd] section."""

from pydantic import Field

from gateway.plug import PlugSettings


class SpamdSettings(PlugSettings):
    timeout: float = Field(default=120, gt=0, description="Seconds for a request or a reply.")
    allow_tell: bool = Field(
        default=False,
        description="Let `spamc -L` teach. The protocol has no password, so whoever can connect "
        "can then report mail in any user's name, though never in the admin's.",
    )
