"""Kannel with config/kannel/hauberk.conf. The test plays the carrier, as Kannel's fake SMSC."""

import socket
import uuid
from email import message_from_bytes, policy
from urllib.parse import quote_from_bytes

import pytest

from tests.support.next_hop import NextHop
from tests.support.ports import free_ports
from tests.support.programs import is_listening, keyword_gateway, running, snippet
from tests.support.waiting import wait_for

pytestmark = pytest.mark.needs("bearerbox", "smsbox")

KANNEL = """
group = core
admin-port = {admin}
admin-interface = 127.0.0.1
admin-password = {password}
smsbox-port = {box}
smsbox-interface = 127.0.0.1

group = smsc
smsc = fake
port = {carrier}
our-host = 127.0.0.1
connect-allow-ip = 127.0.0.1

group = smsbox
bearerbox-host = 127.0.0.1
http-request-retry = 100
http-queue-delay = 1

"""


def test_texts_arrive_in_each_coding_after_an_outage_and_none_is_answered(tmp_path):
    secret, (admin, box, port) = uuid.uuid4().hex, free_ports(3)
    config = f'[sms.kannel]\npreset = "kannel"\nsecret = "{secret}"\nmailbox = "t@example.org"'
    with NextHop() as hop, keyword_gateway(tmp_path, config, upstream=hop.address) as gateway:
        service = snippet(
            "kannel/hauberk.conf", {"http://127.0.0.1:8025": gateway.url, "SECRET": secret}
        )
        file = tmp_path / "kannel.conf"
        ports = {"admin": admin, "box": box, "carrier": port}
        file.write_text(KANNEL.format(password=uuid.uuid4().hex, **ports) + service)
        log = tmp_path / "smsbox.log"
        with running("bearerbox", "-v", 4, file, port=box):
            wait_for(lambda: is_listening(port))
            with (
                running("smsbox", "-v", 4, "-F", log, file),
                socket.create_connection(("127.0.0.1", port), 60) as carrier,
            ):
                gateway.stop()
                carrier.sendall("+1555 1666 text Café  at 5 & 6, 100%?\n".encode())
                wait_for(lambda: log.exists() and "ERROR" in log.read_text(errors="replace"))
                gateway.start()
                chinese = quote_from_bytes("恭喜中奖 😀".encode("utf-16-be"))
                carrier.sendall(f"+1555 1666 ucs2 {chinese}\n+1555 1666 data %E9%FFx\n".encode())
                mails = [message_from_bytes(a.content, policy=policy.default) for a in hop.wait(3)]
                carrier.setblocking(False)
                with pytest.raises(BlockingIOError):
                    carrier.recv(100)
    flags = {each.get_content().strip(): each["X-Spam-Flag"] for each in mails}
    assert flags == {"Café  at 5 & 6, 100%?": None, "恭喜中奖 😀": "YES", "éÿx": None}
    assert {each["Subject"] for each in mails} == {"SMS from +1555 to 1666"}
