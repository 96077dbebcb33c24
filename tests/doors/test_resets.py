"""A client that resets its connection before it is accepted has no address. Its bytes arrive."""

import os
import signal
import socket
import struct

from tests.support.gateway import mail
from tests.support.next_hop import NextHop
from tests.support.programs import keyword_gateway

CONFIG = """
spamd = { listen = "127.0.0.1:0", clients = ["127.0.0.1"] }
smtp = { domains = ["example.org"], forwarders = ["127.0.0.1"], behind = "content_filter" }
"""
REQUESTS = {
    "spamd": b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(mail()), mail()),
    "smtp": b"HELO a\r\nMAIL FROM:<>\r\nRCPT TO:<eve@elsewhere.example>\r\nDATA\r\n%b.\r\n"
    % mail(),
}


def test_a_stranger_without_an_address_is_not_taken_for_a_local_client(tmp_path):
    with NextHop() as hop, keyword_gateway(tmp_path, CONFIG, upstream=hop.address) as gateway:
        os.kill(gateway.workers[0], signal.SIGSTOP)
        for door, request in REQUESTS.items():
            address = ("127.0.0.1", gateway.port(door))
            with socket.create_connection(address, 60, ("127.0.0.2", 0)) as stranger:
                stranger.sendall(request)
                stranger.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.kill(gateway.workers[0], signal.SIGCONT)
        assert gateway.send(mail()) == {}
        assert gateway.stop() == 0
    assert [each.recipients for each in hop.arrivals] == [["bob@example.org"]]
    assert [each["door"] for each in gateway.events("message")] == ["smtp"]
