"""A real Postfix as the next hop. It trusts the gateway's address, as such a server would."""

from types import SimpleNamespace

import pytest

from tests.support.gateway import mail
from tests.support.ports import free_ports
from tests.support.programs import Postfix, open_folder
from tests.support.waiting import wait_for

pytestmark = pytest.mark.needs("postfix")

MAIN_CF = """
mynetworks = 127.0.0.1
smtpd_authorized_xforward_hosts = 127.0.0.1
smtpd_client_restrictions = check_client_access inline:{ 127.0.0.3=REJECT }
"""


@pytest.fixture
def behind(start, hop, stack):
    def behind(client_info, main_cf=""):
        root, (port,) = stack.enter_context(open_folder()), free_ports(1)
        postfix = stack.enter_context(Postfix.start(root, port, hop.port, MAIN_CF + main_cf, ""))
        onward = SimpleNamespace(address=f"127.0.0.1:{port}")
        return start(onward, f'smtp.upstream.client_info = "{client_info}"'), postfix

    return behind


@pytest.mark.parametrize(
    ("way", "main_cf"), [("xclient", ""), ("proxy", "smtpd_upstream_proxy_protocol = haproxy\n")]
)
def test_its_access_checks_see_the_real_client(behind, hop, way, main_cf):
    relay, _ = behind(way, main_cf)
    assert "Client host rejected" in relay.talk(source="127.0.0.3").begin()[0]
    talk = relay.talk(source="127.0.0.2")
    assert "Relay access denied" in talk.begin("eve@elsewhere.example")[0]
    talk.say("RSET")
    assert "queued as" in talk.send(mail())
    assert "[127.0.0.2]" in hop.wait()[0].header("Received")


def test_its_log_names_each_client_of_a_shared_connection(behind):
    relay, postfix = behind("xforward")
    for last in (2, 4):
        assert "queued as" in relay.talk(source=f"127.0.0.{last}").send(mail())
    assert wait_for(lambda: "orig_client=unknown[127.0.0.4]" in postfix.log)
    assert "orig_client=unknown[127.0.0.2]" in postfix.log


def test_it_does_not_take_a_strangers_mail_for_its_own_and_rewrite_the_header(behind, hop):
    relay, _ = behind("xforward")
    assert "queued as" in relay.talk(source="127.0.0.2").send(b"From: boss\r\n\r\nPay this.\r\n")
    assert hop.wait()[0].header("From") == "boss"
