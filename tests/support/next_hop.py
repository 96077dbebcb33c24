"""An SMTP or LMTP server that records what it gets and misbehaves on request.

It shares no code with the gateway. `faults` maps a stage to a reply, to HANG_UP or STALL, or to a
function of the command's argument that returns one of those or None. The stages are "connect", each
verb in lower case, "content" (after the 354), "end" (the message is not kept) and "reply" (it is
kept, and only the reply is at fault). Under LMTP the last two get the recipient as their argument.
"""

import base64
import contextlib
import re
import socket
import socketserver
import threading
from dataclasses import dataclass, field

from tests.support.waiting import wait_for

HANG_UP, STALL = "hang up", "stall"
EXTENSIONS = ("PIPELINING", "8BITMIME", "SMTPUTF8", "DSN", "SIZE 104857600", "ENHANCEDSTATUSCODES")


@dataclass
class Arrival:
    sender: str
    recipients: list[str]
    content: bytes
    wire: bytes  # as sent: stuffed, without the end mark
    commands: list[str] = field(default_factory=list)  # all that the connection had said by then
    tls: bool = False

    @property
    def body(self):
        return self.content.partition(b"\r\n\r\n")[2]

    def headers(self, name):
        head = self.content.partition(b"\r\n\r\n")[0].decode(errors="replace")
        found = re.findall(rf"(?im)^{name} *:(.*(?:\n[ \t].*)*)", head)
        return [" ".join(value.split()) for value in found]

    def header(self, name):
        return next(iter(self.headers(name)), None)


class NextHop:
    """Use as `with NextHop() as hop`. `tls` is a server's SSLContext, and `login` a pair."""

    def __init__(
        self,
        *,
        lmtp=False,
        extensions=EXTENSIONS,
        tls=None,
        implicit_tls=False,
        login=None,
        proxy=False,
        port=0,
    ):
        self.lmtp, self.extensions, self.login, self.proxy = lmtp, extensions, login, proxy
        self.tls, self.implicit_tls = tls, implicit_tls
        self.port = port
        self.faults = {}
        self.arrivals = []
        self.connections = 0
        self.open = set()

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def __enter__(self):
        self._server = _Server(("127.0.0.1", self.port), _Session)
        self._server.hop = self
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_exception):
        self._server.shutdown()
        self._server.server_close()
        self.drop_connections()

    def drop_connections(self):
        for session in list(self.open):
            with contextlib.suppress(OSError):
                session.connection.shutdown(socket.SHUT_RDWR)

    def wait(self, count=1):
        """Every arrival, once there are this many."""
        wait_for(lambda: len(self.arrivals) >= count)
        return self.arrivals


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 1024


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.hop = hop = self.server.hop
        self.commands, self.sender, self.recipients = [], None, []
        self.encrypted, self.logged_in = False, hop.login is None
        hop.connections += 1
        hop.open.add(self)
        try:
            if hop.proxy:
                self.read_command()
            if hop.implicit_tls:
                self.encrypt()
            self.say(self.fault("connect") or "220 next.example ESMTP")
            while True:
                verb, _, argument = self.read_command().partition(" ")
                handler = getattr(self, f"do_{verb.lower()}", lambda _: "500 5.5.2 What?")
                self.say(self.fault(verb.lower(), argument) or handler(argument))
        except (OSError, EOFError):
            pass
        finally:
            hop.open.discard(self)
            self.rfile.close()
            self.connection.close()

    def read_line(self):
        if not (line := self.rfile.readline()).endswith(b"\n"):
            raise EOFError
        return line

    def read_command(self):
        self.commands.append(self.read_line().decode().rstrip("\r\n"))
        return self.commands[-1]

    def say(self, reply):
        if reply:
            self.connection.sendall(f"{reply}\r\n".encode())
            if reply.startswith(("221", "421")):
                raise EOFError

    def fault(self, stage, argument=""):
        fault = self.hop.faults.get(stage)
        fault = fault(argument) if callable(fault) else fault
        while fault == STALL:
            self.read_line()
        if fault == HANG_UP:
            raise EOFError
        return fault

    def encrypt(self):
        self.rfile.close()
        self.connection = self.hop.tls.wrap_socket(self.connection, server_side=True)
        self.rfile, self.encrypted = self.connection.makefile("rb"), True

    def do_ehlo(self, _name):
        offers = ["next.example", *self.hop.extensions]
        if self.hop.tls and not self.encrypted:
            offers.append("STARTTLS")
        return "".join(f"250-{offer}\r\n" for offer in offers[:-1]) + f"250 {offers[-1]}"

    do_lhlo = do_ehlo

    def do_helo(self, _name):
        return "250 next.example"

    def do_starttls(self, _argument):
        self.say("220 2.0.0 Go ahead")
        self.encrypt()

    def do_auth(self, argument):
        if argument == "LOGIN":
            given = []
            for _ in range(2):
                self.say("334 ")
                given.append(base64.b64decode(self.read_command()).decode())
        else:
            given = base64.b64decode(argument.split()[1]).decode().split("\0")[1:]
        self.logged_in = tuple(given) == self.hop.login
        return "235 2.7.0 Welcome" if self.logged_in else "535 5.7.8 Wrong password"

    def do_xforward(self, _attributes):
        return "250 2.0.0 OK"

    def do_xclient(self, _attributes):
        return "220 next.example ESMTP"

    def do_mail(self, argument):
        if not self.logged_in:
            return "530 5.7.0 Log in first"
        if self.sender is not None:
            return "503 5.5.1 Nested MAIL"
        self.sender = argument[argument.index("<") + 1 : argument.rindex(">")]
        return "250 2.1.0 OK"

    def do_rcpt(self, argument):
        if self.sender is None:
            return "503 5.5.1 MAIL first"
        self.recipients.append(argument[argument.index("<") + 1 : argument.rindex(">")])
        return "250 2.1.5 OK"

    def do_rset(self, _argument):
        self.sender, self.recipients = None, []
        return "250 2.0.0 OK"

    def do_quit(self, _argument):
        return "221 2.0.0 Bye"

    def do_data(self, _argument):
        if not self.recipients:
            return "503 5.5.1 RCPT first"
        self.say("354 Go ahead")
        self.say(early := self.fault("content"))
        lines = []
        while (line := self.read_line()) != b".\r\n":
            lines.append(line)
        content = b"".join(line.removeprefix(b".") for line in lines)
        sender, recipients = self.sender, self.recipients
        self.do_rset("")
        if early:
            return None
        for group in [[to] for to in recipients] if self.hop.lmtp else [recipients]:
            if not (reply := self.fault("end", group[0])):
                said = self.commands[-50:]
                arrival = Arrival(sender, group, content, b"".join(lines), said, self.encrypted)
                self.hop.arrivals.append(arrival)
                reply = self.fault("reply", group[0])
            self.say(reply or f"250 2.0.0 Queued as Q{len(self.hop.arrivals)}")
        return None
