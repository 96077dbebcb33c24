from dataclasses import replace
from random import Random

import numpy as np
import pytest

from gateway.message import Reader, View
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.features import COLUMNS, WORD_PAIR
from gateway.scoring.heads import HEADS, LENGTH_SLOTS, Texts, total
from gateway.scoring.slots import NOTHING, SLOTS
from gateway.scoring.windows import LENGTHS, best_window, best_windows, damped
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
WINDOW = HEADS["window"]


def random_weights(random):
    weights = np.zeros(SLOTS, np.int16)
    weights[1:1000] = random.integers(-100, 100, 999)
    weights[LENGTH_SLOTS] = -2
    return weights


def window_score(weights, text):
    inside = text.copy()
    inside[:1, WORD_PAIR:] = NOTHING
    offset = weights[LENGTH_SLOTS[: [0, *LENGTHS].index(len(text)) + 1]].sum()
    return weights[np.unique(inside)].sum() * damped(len(text)) + offset


@pytest.mark.parametrize("features", [8, 1000])
@pytest.mark.parametrize("count", [0, 1, 2, 5, 127, 128, 129, 1025])
def test_the_best_window_is_the_one_that_trying_them_all_finds(count, features):
    random = np.random.default_rng(count)
    weights, text = random_weights(random), random.integers(0, features, (count, COLUMNS))
    windows = [text[s : s + n] for n in (0, *LENGTHS) for s in range(count - n + 1)]
    best = pytest.approx(max(window_score(weights, each) for each in windows))
    assert total(weights, WINDOW.terms(weights, text)) == best
    twice = Texts.of(np.concatenate((text, text)), np.array([count, 2 * count]))
    assert WINDOW.totals(weights, twice).tolist() == [best, best]


@pytest.mark.parametrize("features", [1, 8, 1000])
@pytest.mark.parametrize("counts", [[], [0, 1], [2, 0, 1024, 1025, 3, 1, 900, 130, 2300, 700, 5]])
def test_texts_searched_together_have_the_windows_that_they_have_alone(counts, features):
    random = np.random.default_rng(features)
    weights, offsets = random_weights(random), np.linspace(0, -30, len(LENGTHS) + 1)
    texts = [random.integers(0, features, (count, COLUMNS)) for count in counts * 3]
    alone = [best_window(weights, text, offsets) for text in texts]
    assert best_windows(weights, texts, offsets) == alone


@pytest.mark.parametrize("start", [896, 897, 1023, 1024, 2047])
def test_a_window_is_found_wherever_it_lies_in_a_long_text(start):
    weights, text = np.zeros(SLOTS, np.int16), np.zeros((2175, COLUMNS), np.int64)
    weights[1:129] = 1
    text[start : start + 128, 0] = range(1, 129)
    assert best_window(weights, text, np.zeros(len(LENGTHS) + 1)) == slice(start, start + 128)


def test_a_pasted_log_scores_no_more_for_being_long(starter):
    def score(lines):
        log = "payment of $500 for account 12345 is pending, verify it\n" * lines
        return starter.scores([Reader().read(mail(f"Here is the log.\n{log}", "Log"))])[0]

    assert score(200) == pytest.approx(score(3))


@pytest.mark.parametrize("words", ["payment pending ", "$10.00, ", "URGENT ", "发票"])
def test_a_subject_scores_no_more_for_repeating_itself(starter, words):
    def score(subject):
        return starter.scores([Reader().read(mail("See below, thanks.", subject))])[0]

    assert score(words * 20) <= max(score(words * 2), score(""))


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
