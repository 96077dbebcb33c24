"""Who may send to whom. The next hop trusts our address, so this is decided here."""

import re

from gateway.addresses import covers, within
from gateway.envelope import Client
from gateway.smtp.settings import SmtpSettings

# A server may deliver user%elsewhere@ours, elsewhere!user@ours or "user@elsewhere"@ours onward.
_ROUTING = re.compile(r"[%!@]")
# Postfix would drop a comment or split a list before it routes the address.
_RESTRUCTURING = re.compile(r'"(?:[^"\\]|\\.)*+"|([(),:;\\\[\]])')


def may_send(settings: SmtpSettings, client: Client, recipient: str) -> bool:
    if settings.unguarded or within(settings.trusted_networks, client.address):
        return True
    if recipient.lower() == "postmaster":  # RFC 5321 4.5.1
        return bool(settings.domains)
    local = recipient.rpartition("@")[0]
    if _ROUTING.search(local) or any(_RESTRUCTURING.findall(recipient)):
        return False
    return covers(settings.domains, recipient)
