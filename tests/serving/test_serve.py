import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from gateway.errors import HauberkError
from hauberk.serving import listeners
from hauberk.serving.startup import load_settings
from hauberk.settings import Settings
from tests.support.gateway import GTUBE, Gateway, mail
from tests.support.programs import is_listening
from tests.support.relay import BOB, SENDER, Talk
from tests.support.waiting import wait_for


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def test_every_thread_of_the_console_gives_way_to_the_mail_workers(tmp_path):
    def niceness(pid):
        threads = Path(f"/proc/{pid}/task").iterdir()
        return [os.getpriority(os.PRIO_PROCESS, int(each.name)) for each in threads]

    with Gateway(tmp_path) as gateway:
        assert min(niceness(gateway.admin)) > max(niceness(gateway.workers[0]))


def test_a_new_install_serves_with_the_starter_model_and_logs_one_line_a_message(tmp_path):
    with Gateway(tmp_path) as gateway:
        gateway.send(b"Message-ID: <a\x1b[2J@b>\r\n" + mail(GTUBE))
        assert gateway.get("/healthz").status_code == 200
        assert gateway.get("/readyz").status_code == 200
        maps = Path(f"/proc/{gateway.workers[0]}/maps").read_text()
        assert gateway.stop() == 0
    (file,) = (gateway.state / "Maildir" / "new").iterdir()
    assert b"X-Spam-Flag: YES" in file.read_bytes()
    (line,) = gateway.events("message")
    assert (line["recipients"], line["status"]) == ({BOB: "tag"}, "delivered")
    assert GTUBE.decode() not in json.dumps(gateway.log)
    assert [line for line in gateway.log if line.get("level") == "error"] == []
    assert "sklearn" not in maps
    assert "torch" not in maps


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--listen", "0.0.0.0:0"], "set smtp.domains or smtp.trusted_networks"),
        (["--listen", "10025"], "is not like 127.0.0.1:25"),
        (["--listen", "mx..example.org:25"], "is not like 127.0.0.1:25"),
        (["--upstream", "smtp://mx.example.org:25"], "is not like 127.0.0.1:25"),
        (["--listen", "{taken}"], "for SMTP: the address is already in use"),
        (["--listen", "{taken}", "--upstream", "{taken}"], "mail would loop"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(tmp_path, hop, options, reason):
    options = [option.format(taken=hop.address) for option in options]
    command = [sys.executable, "-m", "hauberk", "serve", "--state", tmp_path / "state", *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert reason in result.stderr
    assert "Traceback" not in result.stderr


def test_a_postfix_filter_needs_a_way_back(tmp_path):
    (config := tmp_path / "hauberk.toml").write_text('smtp.behind = "content_filter"')
    with pytest.raises(HauberkError, match=r"set smtp\.upstream"):
        load_settings(config, None, None, None, None)
    assert load_settings(config, None, "127.0.0.1:10026", None, None).smtp.upstream


def test_http_moves_aside_only_when_its_port_was_not_chosen(hop, monkeypatch):
    monkeypatch.setattr(listeners, "DEFAULT_HTTP", hop.address)
    smtp = {"smtp": {"listen": "127.0.0.1:0"}}
    with contextlib.closing(listeners.Listeners(Settings.model_validate(smtp))) as bound:
        assert bound.addresses()["http"] != hop.address
    with pytest.raises(listeners.AddressInUse, match="for HTTP"):
        listeners.Listeners(Settings.model_validate({**smtp, "serve": {"http": hop.address}}))


def test_one_gateway_relays_to_another_over_a_unix_socket(tmp_path, hop, tmp_path_factory):
    inner = Gateway(tmp_path, upstream=hop.address)
    inner.addresses["smtp"] = f"unix:{tmp_path_factory.mktemp('s') / 'smtp'}"
    with inner, Gateway(tmp_path / "outer", upstream=inner.addresses["smtp"]) as outer:
        outer.send(mail())
        inner.kill()
        inner.start()
        outer.send(mail())
    assert [len(arrival.headers("Received")) for arrival in hop.arrivals] == [2, 2]


def test_sigterm_finishes_the_messages_in_progress(tmp_path, hop):
    reached, release = threading.Event(), threading.Event()
    hop.faults["end"] = lambda _: (reached.set(), release.wait(30), None)[-1]
    with Gateway(tmp_path, upstream=hop.address) as gateway:
        idle, sending, waiting = (Talk(gateway.port()) for _ in range(3))
        sending.begin()
        waiting.begin()
        waiting.say("DATA")
        waiting.socket.sendall(mail() + b".\r\n")
        assert reached.wait(30)
        gateway.process.terminate()
        assert idle.reply().startswith("421 4.3.2")
        wait_for(lambda: not is_listening(gateway.port()))
        release.set()
        assert waiting.reply().startswith("250")
        assert sending.data(mail()).startswith("250")
        assert sending.say(f"MAIL FROM:<{SENDER}>").startswith("421")
        assert gateway.process.wait(60) == 0
    assert len(hop.arrivals) == 2


def test_sighup_takes_good_settings_and_keeps_the_old_ones_over_bad(tmp_path, hop):
    with Gateway(tmp_path, upstream=hop.address) as gateway:
        before = gateway.addresses
        under_way = Talk(gateway.port())
        under_way.begin()
        assert gateway.reload("policy.reject_at = 10")["event"] == "reloaded"
        assert gateway.addresses == before
        assert under_way.data(mail(b"lottery")).startswith("250")
        for config, reason in [
            ('policy.reject_at = "high"', "policy.reject_at: give a number"),
            ("[smtp", "not valid TOML"),
            ('smtp.certificate = "missing.pem"', "smtp.certificate: cannot use"),
            ("a = " + "[" * 5000, "recursion"),  # a fault that nothing foresees
        ]:
            assert reason in gateway.reload(config)["error"]
        assert Talk(gateway.port()).send(mail(b"lottery")).startswith("550")
        assert gateway.get("/healthz").status_code == 200


def test_dead_children_are_replaced_and_none_outlives_the_supervisor(tmp_path, hop):
    with Gateway(tmp_path, upstream=hop.address, workers=2) as gateway:
        for pid in (*gateway.workers, gateway.admin):
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: len(gateway.events("a process died and is replaced")) == 3)
        gateway.send(mail())
        assert gateway.get("/healthz").status_code == 200
        pid = gateway.process.pid
        listing = Path(f"/proc/{pid}/task/{pid}/children")
        # A death is logged before the replacement is started.
        children = wait_for(lambda: len(pids := listing.read_text().split()) >= 3 and pids)
        assert len(children) == 3
        gateway.process.kill()
        wait_for(lambda: not any(map(is_running, children)), 20)


@pytest.mark.usefixtures("many_files")
def test_a_thousand_idle_or_slow_connections_hold_nothing_that_other_mail_needs(tmp_path, hop):
    with Gateway(tmp_path, upstream=hop.address) as gateway, contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(contextlib.closing(Talk(gateway.port()))) for _ in range(1000)]
        for talk in crowd[:300]:
            talk.socket.sendall(b"MAIL FR")
        for talk in crowd[500:]:
            talk.begin()
        for talk in crowd[700:]:
            talk.say("DATA")
            talk.socket.sendall(b"Subject: slow\r\n")
        assert len(hop.open) <= 20
        for _ in range(20):
            gateway.send(mail())
        assert len(hop.arrivals) == 20
        assert crowd[700].say(b"\r\nAt last\r\n.").startswith("250")
