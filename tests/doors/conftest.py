import pytest

from tests.support.ports import free_ports
from tests.support.programs import keyword_gateway

CONFIG = """
milter.listen = "127.0.0.1:0"
spamd = { listen = "127.0.0.1:0", allow_tell = true }
limits.size = 200000

[policy]
reject_at = 20
block = ["blocked.example"]
allow = ["203.0.113.0/24"]

[policy.recipients]
"tagged@example.org" = { subject_tag_at = 5 }
"watching@example.org" = { observe_only = true }
"tolerant@example.org" = { tag_at = 10 }
"careful@example.org" = { quarantine_at = 5 }
"""


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """Every door is on. The next hop is a port of ours that takes no connection."""
    upstream = f"127.0.0.1:{free_ports(1)[0]}"
    with keyword_gateway(tmp_path_factory.mktemp("doors"), CONFIG, upstream=upstream) as each:
        yield each
