"""Mail goes on when the disk, the log's reader or a process gives out."""

import contextlib
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from gateway.store.database import Database
from gateway.store.hold import Hold, held
from hauberk.serving.http import MOST_CONNECTIONS
from tests.support.gateway import GTUBE, Gateway, mail
from tests.support.next_hop import NextHop
from tests.support.programs import run
from tests.support.relay import BOB, CAT, Talk
from tests.support.waiting import wait_for


def test_mail_flows_while_nothing_reads_the_log_and_no_line_is_lost(tmp_path, hop):
    with Gateway(tmp_path, upstream=hop.address) as gateway:
        gateway.log_is_read.clear()
        talk = Talk(gateway.port())
        for _ in range(500):  # a pipe holds about 150 of their lines
            assert talk.send(mail()).startswith("250")
        os.kill(gateway.admin, signal.SIGKILL)
        assert gateway.get("/healthz").status_code == 200
        gateway.log_is_read.set()
        talk.close()
        # A process that ends waits only a second for its log to be read.
        wait_for(lambda: len(gateway.events("message")) >= 500)
        assert gateway.stop() == 0
    assert len(gateway.events("message")) == 500
    assert gateway.log[-1]["event"] == "stopped"


@pytest.mark.usefixtures("many_files")
def test_silent_http_clients_make_room_for_one_that_speaks(tmp_path, hop):
    with Gateway(tmp_path) as gateway, contextlib.ExitStack() as stack:
        crowd = [
            stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port("http")), 30))
            for _ in range(MOST_CONNECTIONS + 50)
        ]
        assert gateway.get("/healthz").status_code == 200
        assert [each.recv(1) for each in crowd[:50]] == [b""] * 50
        crowd[-1].sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert crowd[-1].recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("sender", ["worker", "admin"])
def test_a_held_copy_waits_for_a_process_that_lives_and_not_for_one_that_died(
    tmp_path, database, hop, sender
):
    tries, over = [], threading.Event()

    def stall_the_first(recipient):
        tries.append(recipient)
        return over.wait(60) and "451 4.3.0 Too late" if len(tries) == 1 else None

    hop.faults["end"] = stall_the_first
    hold, config = Hold(database), f'policy.recipients."{CAT}".quarantine_at = 10'
    with Gateway(tmp_path, upstream=hop.address, config=config) as gateway:
        talk = Talk(gateway.port())
        if sender == "worker":
            talk.begin(BOB, CAT)
            talk.say("DATA")
            talk.socket.sendall(mail(b"lottery") + b".\r\n")
        else:
            talk.send(mail(b"lottery"), CAT)
            hold.release([copy.id for copy in hold.select()])
        wait_for(lambda: tries)
        # Two later copies go through the queue, so the claim has been looked at.
        for count in (1, 2):
            Talk(gateway.port()).send(mail(b"lottery", "later"), CAT)
            hold.release([copy.id for copy in hold.select(held.c.subject == "later")])
            # One that has arrived but is not yet recorded would rightly be sent again.
            wait_for(lambda count=count: hold.count(held.c.state == "delivered") == count)
        assert [arrival.header("Subject") for arrival in hop.arrivals] == ["later"] * 2
        os.kill(gateway.workers[0] if sender == "worker" else gateway.admin, signal.SIGKILL)
        wait_for(lambda: not hold.count(held.c.state == "queued"))
        subjects = [arrival.header("Subject") for arrival in hop.arrivals]
        assert subjects == ["later", "later", "Agenda"]
        over.set()


def test_a_reload_needs_no_room_on_the_disk(tmp_path, hop):
    with Gateway(tmp_path, upstream=hop.address) as gateway:
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert gateway.reload("policy.quarantine_at = 10")["event"] == "reloaded"
        talk = Talk(gateway.port())
        assert [talk.send(mail(word))[:3] for word in (b"lottery", b"hello")] == ["451", "250"]


def test_a_worker_that_cannot_be_replaced_yet_does_not_end_the_others(tmp_path, hop):
    with Gateway(tmp_path, upstream=hop.address, workers=2) as gateway:
        supervisor, files = gateway.process.pid, resource.RLIMIT_NOFILE
        usual = resource.prlimit(supervisor, files)
        resource.prlimit(supervisor, files, (0, usual[1]))
        os.kill(gateway.workers[0], signal.SIGKILL)
        wait_for(lambda: gateway.events("a process cannot be started yet"))
        assert gateway.send(mail()) == {}
        resource.prlimit(supervisor, files, usual)
        os.kill(gateway.workers[1], signal.SIGKILL)
        wait_for(lambda: len(gateway.events("a process died and is replaced")) == 2)
        assert gateway.send(mail()) == {}


def test_a_worker_that_keeps_growing_is_replaced_between_messages(tmp_path, hop):
    config = "serve = { worker_growth_mb = 1, drain_seconds = 2 }"
    may_reply = threading.Event()
    hop.faults["reply"] = lambda to: to == CAT and may_reply.wait(60) and None
    with Gateway(tmp_path, upstream=hop.address, config=config) as gateway:
        # No successor starts until we are ready, so no message meets the second of the drain.
        gateway.process.send_signal(signal.SIGSTOP)
        slow, under_way, idle = (Talk(gateway.port()) for _ in range(3))
        slow.begin(CAT)
        slow.say("DATA")
        slow.socket.sendall(mail() + b".\r\n")
        for turn in range(60):  # the HTML parser keeps every name
            tags = "".join(f"<br {'a' * 80}{turn}x{number}>\r\n" for number in range(1000))
            assert gateway.send(b"Content-Type: text/html\r\n" + mail(tags.encode())) == {}
        under_way.begin()
        gateway.process.send_signal(signal.SIGCONT)
        assert idle.reply().startswith("421")
        assert under_way.data(mail()).startswith("250")
        time.sleep(1.5)  # past the drain. Without its reply, the sender would make a duplicate.
        may_reply.set()
        assert slow.reply().startswith("250")
        wait_for(lambda: not Path(f"/proc/{gateway.workers[0]}").exists())
        assert gateway.send(mail()) == {}
        assert gateway.stop() == 0
    assert gateway.events("a worker has grown and is replaced")[0]["pid"] == gateway.workers[0]
    assert not gateway.events("a process died and is replaced")


def test_large_mail_that_arrives_slowly_is_not_taken_for_growth(tmp_path, hop):
    config = "serve = { worker_growth_mb = 10, drain_seconds = 0.3 }"
    with Gateway(tmp_path, upstream=hop.address, config=config) as gateway:
        talk = Talk(gateway.port())
        talk.begin()
        talk.say("DATA")
        talk.socket.sendall(mail((b"A" * 76 + b"\r\n") * 300_000))
        time.sleep(1)
        assert not gateway.events("a worker has grown and is replaced")


@pytest.fixture
def small_disk(tmp_path):
    if run("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path).returncode:
        pytest.skip("mounting a tmpfs is not permitted")
    yield tmp_path
    run("umount", "--lazy", tmp_path, check=True)


@pytest.mark.acceptance
def test_on_a_disk_that_is_really_full_every_250_is_kept(small_disk):
    spam, codes = mail(GTUBE + b"\r\nsee you" * 20_000), []

    def send_spam():
        codes.append(Talk(gateway.port()).send(spam)[:3])
        return codes[-1]

    with NextHop() as hop:
        config = f'policy.quarantine_at = 100\nsmtp.routes."example.org" = "{hop.address}"'
        with Gateway(small_disk, config=config) as gateway:
            with pytest.raises(OSError, match="No space"):
                (small_disk / "filler").write_bytes(bytes(64 * 1024 * 1024))
            for _ in range(2):
                # The store first uses up the room inside its own files.
                wait_for(lambda: send_spam() == "451")
                assert Talk(gateway.port()).send(mail(), "maildir@example.net").startswith("451")
                assert Talk(gateway.port()).send(mail()).startswith("250")
                gateway.kill()
                gateway.start()
            (small_disk / "filler").unlink()
            assert send_spam() == "250"
            with contextlib.closing(Database(gateway.state)) as database:
                hold = Hold(database)
                hold.release([copy.id for copy in hold.select(limit=len(codes))])
                wait_for(lambda: not hold.count(held.c.state != "delivered"))
    assert sum(each.content.endswith(spam) for each in hop.arrivals) == codes.count("250")
    assert not [*gateway.state.glob("Maildir/*/*")]


def test_lines_that_the_log_has_no_room_for_are_counted():
    script = """if True:
        import sys
        from gateway import events
        from gateway.events import log_event, log_to_stderr
        events._FLUSH_SECONDS = 60
        log_to_stderr()
        for _ in range(15_000):
            log_event("line")
        print(flush=True)
        sys.stdin.readline()
        log_event("last")
    """
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        lines = [process.stderr.readline() for _ in range(5000)]
        process.stdin.close()
        events = [json.loads(line) for line in (*lines, *process.stderr)]
    assert events[-1]["event"] == "last"
    written = sum(each["event"] == "line" for each in events)
    assert 0 < sum(each.get("lines", 0) for each in events) == 15_000 - written
