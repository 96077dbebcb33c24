from dataclasses import replace
from random import Random

import numpy as np
import pytest

from gateway.message import Reader, View
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.features import COLUMNS, WORD_PAIR
from gateway.scoring.windows import LENGTHS, best_window, damped
from tests.support.models import mail

SPAM = (
    "Dear winner, your email address was selected to receive the sum of $4,500,000 in our "
    "international lottery. To claim your prize money, contact our claims agent today with your "
    "full name, bank account details and the processing fee. This offer is 100% risk free and "
    "guaranteed! Keep this notice strictly confidential. Click here now to claim your funds: "
    "http://claim-lottery.top"
)
# Lone letters can fuse with a spaced-out word, and halves with a Han character.
AWKWARD = ["a", "I", "x y z", "弓", "虽", "fa", "-", ">", "http://", "\u202e", "1"]


OFFSETS = np.linspace(0, -30, len(LENGTHS) + 1)


def window_score(weights, window):
    inside = weights[window].copy()
    inside[:1, WORD_PAIR:] = 0
    return inside.sum() * damped(len(inside)) + OFFSETS[[0, *LENGTHS].index(len(inside))]


@pytest.mark.parametrize("count", [0, 1, 2, 5, 127, 128, 129, 1023, 1024, 1025, 2100])
def test_the_best_window_is_the_one_that_trying_them_all_finds(count):
    weights = np.random.default_rng(count).integers(-100, 100, (count, COLUMNS))
    windows = [slice(s, s + n) for n in LENGTHS for s in range(count - n + 1)]
    best = max([0, *(window_score(weights, each) for each in windows)])
    assert window_score(weights, best_window(weights, OFFSETS)) == pytest.approx(best)


def test_no_words_around_any_message_take_it_below_its_floor(starter, guard):
    random = Random(0)
    words = [word for each in guard if not each.spam for word in each.message.text.split()]

    def padding():
        edge = random.choices(AWKWARD, k=2)
        middle = random.choices(words, k=random.choice([0, 1, 30, 300]))
        return " ".join([edge[0], *middle, edge[1]])

    for example in guard:
        message = example.message
        if random.random() < 0.3:
            spaced = f"f r e e {message.views[0].text} w i n"
            message = replace(message, views=(View(spaced),))
        gap = random.choice([" ", "\n", "\n\n"])
        views = [replace(v, text=gap.join([padding(), v.text, padding()])) for v in message.views]
        (margin,) = starter.model.margins([replace(message, views=tuple(views))])
        assert margin >= starter.model.padding_floor(message)


@pytest.mark.parametrize("subtype", ["plain", "html"])
def test_a_proven_verdict_survives_a_long_real_padding(starter, guard, subtype):
    reader = Reader()
    ham = " ".join(each.message.views[0].text for each in guard if not each.spam)
    assert starter.is_padding_proof(reader.read(mail(SPAM, "You won", subtype=subtype)))
    padded = reader.read(mail(f"{ham}\n{SPAM}\n{ham}", "You won", subtype=subtype))
    assert starter.scores([padded])[0] >= SPAM_THRESHOLD


def test_good_mail_and_replies_are_never_called_proven(starter):
    reader = Reader()
    assert not starter.is_padding_proof(reader.read(mail("See you at lunch tomorrow.")))
    assert not starter.is_padding_proof(reader.read(mail(SPAM, "Re: You won")))
