import time

import pytest

from tests.support.gateway import mail
from tests.support.next_hop import HANG_UP, STALL, NextHop
from tests.support.ports import free_ports
from tests.support.relay import BOB, CAT
from tests.support.waiting import wait_for


def outcome(talk):
    (reply,) = talk.begin()
    reply = talk.data(mail()) if reply.startswith("250") else reply
    talk.say("RSET")
    return reply


def stall(relay, seconds):
    return lambda _: relay.skip(seconds) or STALL


@pytest.fixture
def gone():
    """One that is not running."""
    return NextHop(port=free_ports(1)[0])


def test_a_next_hop_that_is_down_defers_until_it_is_back(start, gone, new_hop):
    talk = start(gone).talk()
    assert "SMTPUTF8" in talk.offers, "or a sender would bounce what it should retry"
    assert outcome(talk).startswith("451 4.4.1")
    new_hop(port=gone.port)
    assert outcome(talk).startswith("250")


@pytest.mark.parametrize("stage", ["connect", "ehlo", "mail", "rcpt", "data", "content", "end"])
def test_trouble_at_any_stage_defers_and_the_next_message_passes(start, hop, stage):
    talk = start(hop, "smtp.upstream.timeout = 0.4").talk()
    for fault in (HANG_UP, STALL, "421 4.3.2 Going down", "450 4.3.0 Not now", "not a reply"):
        hop.faults[stage] = fault
        hop.drop_connections()
        assert outcome(talk).startswith("45"), fault
    hop.faults.clear()
    assert wait_for(lambda: outcome(talk).startswith("250"))


@pytest.mark.parametrize("stage", ["mail", "rcpt", "data", "end"])
def test_a_refusal_reaches_the_sender_in_the_next_hops_words(relay, hop, stage):
    hop.faults[stage] = "550-5.7.1 Not from\r\n550 5.7.1 you"
    assert outcome(relay.talk()) == "550 5.7.1 Not from you"
    assert not hop.arrivals


@pytest.mark.parametrize(
    ("stage", "fault"),
    [
        ("connect", "554 No service"),
        ("mail", "530 Log in"),
        ("rcpt", "503 Sender first"),
        ("data", "250 OK"),
        ("end", "221 Bye"),
    ],
)
def test_a_fault_of_the_set_up_never_bounces_or_loses_mail(relay, hop, stage, fault):
    hop.faults[stage] = fault
    assert outcome(relay.talk()).startswith("451")


def test_a_lost_final_reply_defers_and_is_not_sent_again_by_us(relay, hop):
    hop.faults["reply"] = HANG_UP
    assert outcome(relay.talk()).startswith("451")
    assert len(hop.arrivals) == 1


def test_an_old_next_hop_is_greeted_with_helo(relay, hop):
    hop.faults["ehlo"] = "500 What?"
    assert outcome(relay.talk()).startswith("250")


def test_a_bare_host_name_is_not_given_in_ehlo(start, hop):
    assert outcome(start(hop, 'smtp.hostname = "gateway"').talk()).startswith("250")
    assert hop.arrivals[0].commands[0] == "EHLO [127.0.0.1]"


def test_552_means_too_many_recipients_only_after_one_was_taken(relay, hop):
    hop.faults["rcpt"] = lambda to: "552 No room" if "cat" in to else None
    assert [reply[:3] for reply in relay.talk().begin(CAT, BOB, CAT)] == ["552", "250", "452"]


def test_the_wait_for_a_command_has_its_own_setting(start, hop):
    relay = start(hop, "smtp.upstream.command_timeout = 0.4", still_clock=True)
    hop.faults["end"] = lambda _: relay.skip(0.6)
    talk = relay.talk()
    assert outcome(talk).startswith("250")
    hop.faults["rcpt"] = stall(relay, 0.6)
    assert "in time" in outcome(talk)


@pytest.mark.parametrize(
    ("early", "code"), [("552 5.3.4 Too big", "552 5.3.4 Too"), ("250 OK", "451")]
)
def test_a_hop_that_answers_and_hangs_up_amid_the_content_has_not_taken_it(start, hop, early, code):
    def answer_early(_argument):
        [session] = hop.open
        session.rfile.peek()  # or the answer could be read together with the 354
        time.sleep(0.2)  # for the buffers to fill
        return f"{early}\r\n421 4.3.0 Closing"

    hop.faults["content"] = answer_early
    talk = start(hop).talk()
    talk.begin()
    assert talk.data(mail((b"x" * 998 + b"\r\n") * 8000)).startswith(code)


def test_one_connection_carries_many_clients_mail(start, hop):
    relay = start(hop, still_clock=True)
    for _ in range(5):
        assert outcome(relay.talk()).startswith("250")
    assert hop.connections == 1


def test_a_connection_lost_while_the_client_was_sending_costs_nothing(relay, hop):
    talk = relay.talk()
    talk.begin(BOB, CAT)
    hop.drop_connections()
    assert talk.data(mail()).startswith("250")
    assert [arrival.recipients for arrival in hop.arrivals] == [[BOB, CAT]]


def test_a_recipient_refused_on_the_second_asking_defers_the_message_for_all(relay, hop):
    talk = relay.talk()
    talk.begin(BOB, CAT)
    hop.faults["rcpt"] = lambda to: "550 5.1.1 Gone" if "cat" in to else None
    hop.drop_connections()
    assert talk.data(mail()).startswith("451")
    assert not hop.arrivals


def test_clients_that_take_turns_on_one_connection_never_mix_their_mail(start, hop):
    relay = start(hop, "smtp.upstream.connections = 1", still_clock=True)
    talks = {f"user{number}": relay.talk() for number in range(4)}
    for name, talk in talks.items():
        talk.begin(f"{name}@example.org", sender=f"{name}@sender.example")
    for name, talk in talks.items():
        talk.say(f"RCPT TO:<{name}@example.net>")
    for name, talk in talks.items():
        assert talk.data(mail(name.encode())).startswith("250")
    assert [(each.sender, each.recipients, each.body) for each in hop.arrivals] == [
        (f"{n}@sender.example", [f"{n}@example.org", f"{n}@example.net"], f"{n}\r\n".encode())
        for n in talks
    ]
    assert hop.connections == 1


def test_the_fallback_takes_over_from_a_dead_hop_but_not_from_a_refusing_one(start, gone, new_hop):
    spare, refusing = new_hop(), new_hop()
    config = f'smtp.upstream.fallback = "{spare.address}"'
    assert outcome(start(gone, config).talk()).startswith("250")
    refusing.faults["rcpt"] = "550 5.1.1 No such user"
    assert outcome(start(refusing, config).talk()).startswith("550")
    assert len(spare.arrivals) == 1


@pytest.mark.parametrize("fault", [HANG_UP, STALL, "421 4.3.2 Going down"])
def test_the_fallback_takes_over_from_a_hop_that_greets_and_then_fails(start, hop, new_hop, fault):
    spare = new_hop()
    config = f'smtp.upstream = {{ fallback = "{spare.address}", timeout = 1 }}'
    relay = start(hop, config, still_clock=True)
    hop.faults["rcpt"] = stall(relay, 1.1) if fault == STALL else fault
    assert outcome(relay.talk()).startswith("250")
    assert (len(hop.arrivals), len(spare.arrivals)) == (0, 1)


def test_a_recipient_on_another_route_is_asked_to_come_separately(start, hop, new_hop):
    other = new_hop(lmtp=True)
    route = f'smtp.routes."example.net" = {{ address = "{other.address}", protocol = "lmtp" }}'
    talk = start(hop, route).talk()
    assert [reply[:3] for reply in talk.begin(BOB, "dan@Example.NET")] == ["250", "452"]
    talk.data(mail())
    talk.send(mail(), "dan@Example.NET")
    assert [arrival.recipients for arrival in hop.arrivals] == [[BOB]]
    assert [arrival.recipients for arrival in other.arrivals] == [["dan@Example.NET"]]
    assert other.arrivals[0].commands[0] == "LHLO gateway.example"
