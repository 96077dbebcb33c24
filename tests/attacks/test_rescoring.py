"""The quick ways in which a search scores give exactly the gateway's scores."""

from dataclasses import replace
from random import Random

import pytest

from gateway.message import CHANNELS, Message, View
from gateway.scoring.starter import load_starter
from hardening.attacks.victim import Victim
from tests.support.attacking import CHINESE, ENGLISH

PIECES = [
    *ENGLISH.split(),
    *CHINESE.split("，"),
    *("f r e e", "a", "I", "-", ">", "fa", "弓", "虽", "pr1ze", "cаsh", "\u202e", "\u3164", ""),
]


@pytest.fixture(scope="module")
def starter():
    return load_starter()


def texts(longest):
    random = Random(0)
    return [
        "".join(
            piece + random.choice((" ", " ", "\n", "\n> ", ""))
            for piece in random.choices(PIECES, k=random.randrange(longest))
        )
        for _ in range(300)
    ]


@pytest.mark.parametrize("channel", CHANNELS)
def test_probes_score_as_messages_of_their_own(starter, channel):
    probes = [*texts(8), *texts(160)]
    messages = [Message(channel, (View(text),)) for text in probes]
    assert Victim(starter, (), channel).probe(probes) == starter.scores(messages).tolist()


@pytest.mark.parametrize("longest", [12, 200])
def test_attempts_score_as_in_the_gateway(starter, longest):
    frame = Message("mail", (), subject="You won", signals=("dmarc-fail",))
    attempts = [
        replace(frame, views=(View(text, "html", ("link:example.org",)),))
        for text in texts(longest)
    ]
    assert Victim(starter, (), "mail").scores(attempts) == starter.scores(attempts).tolist()


def test_a_split_word_has_the_slope_of_its_halves(starter):
    message = Message("mail", (View(ENGLISH),))
    apart, first, second = starter.model.jacobian(message, ["x winner", "x", "winner"])
    assert apart == pytest.approx(first + second)
