"""The searches are strong where plain greedy search is not."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np
import pytest

from benchmarks.evasion.word_model import WordModel
from gateway.scoring import lexicon
from hardening.attacks import ATTACKS, Budget, jsma_grid
from hardening.attacks.constraints import SIMILARITY_FLOOR
from hardening.attacks.edits import beyond_repair, chinese, neighbours, typos
from hardening.attacks.words import words
from tests.support.attacking import ENGLISH, HAM, READER, WEIGHTS, attack, sealed, sms, word_version
from training.dataset import written_examples
from training.fitting import fit_version

FILLER = "and so on for a good while with little more to say about it. "


@dataclass(frozen=True)
class WorstWindow:
    """The greatest sum over five words in a row. It has no gradients."""

    def margins(self, messages):
        rows = ([WEIGHTS.get(word.lower(), 0) for word in words(m.text)] or [0] for m in messages)
        return np.array([np.convolve(row, np.ones(5)).max() for row in rows])

    def to_arrays(self):
        return {}


@pytest.mark.parametrize("name", ["textbugger", "textbugger-white", "jsma", "adaptive"])
def test_equal_windows_do_not_stall_a_search(name):
    # No single edit lowers the score, and four are needed.
    spam = sms(f"winner prize {FILLER * 2}" * 4)
    [outcome] = attack(name, [spam], sealed(WorstWindow()), budget=Budget(word_share=0.05))
    assert outcome.evaded


def test_edits_go_to_the_bad_window_and_not_to_heavier_words_elsewhere():
    spam = sms(f"winner {FILLER}" * 6 + "claim cash urgent")
    [outcome] = attack("textbugger", [spam], sealed(WorstWindow()), budget=Budget(word_share=0.01))
    assert outcome.evaded
    assert [edit.before for edit in outcome.edits] in (["claim"], ["cash"], ["urgent"])


def test_a_long_message_costs_a_bounded_amount_of_scoring():
    scored = []

    class Counting(WordModel):
        def margins(self, messages):
            scored.extend(len(each.text) for each in messages)
            return super().margins(messages)

    text = ENGLISH + FILLER * 1500
    attack("textbugger", [sms(text)], sealed(Counting(WEIGHTS)), thresholds={"sms": -99})
    assert sum(scored) < 40 * len(text)


def test_textbugger_keeps_to_its_similarity_floor():
    spam, budget = sms("urgent winner claim cash prize"), Budget(word_share=1.0)
    unbound = replace(ATTACKS["textbugger"], constraints=())
    similarities = [
        neighbours.similarity(words(spam.message.text), words(outcome.text))
        for each in ("textbugger", unbound)
        for outcome in attack(each, [spam], budget=budget, thresholds={"sms": 0.5})
    ]
    assert similarities[0] >= SIMILARITY_FLOOR > similarities[1]


def test_the_five_bugs():
    random = Random(0)
    assert typos.split("prize", random)[0].replace(" ", "", 1) == "prize"
    assert typos.delete("prize", random)[0] in ("pize", "prze", "prie")
    assert typos.swap("prize", random)[0] in ("pirze", "przie")
    assert typos.alike_character("foot", random)[0] in ("f0ot", "fo0t")
    assert "prizes" in neighbours.nearest_words("prize", random)


def test_adaptive_edits_land_on_real_words():
    found = beyond_repair.real_words("prize", Random(0))
    assert {"price", "pride"} <= set(found)
    assert all(map(lexicon.is_word, found))


def test_the_chinese_disguises():
    random = Random(0)
    assert chinese.traditional("发票", random) == ["發票"]
    assert chinese.pinyin("发票", random)[0] == "fapiao"
    assert chinese.split_character("信", random) == ["亻言"]
    assert set(chinese.look_alike("微", random)) == {"徽", "薇"}
    assert chinese.symbols("发票", random)[0][::2] == "发票"
    assert chinese.pinyin(chinese.homophone("贷", random)[0], random)[0] == "dai"


def test_jsma_gets_further_with_more_theta_and_gamma():
    spam = [sms(f"winner winner prize prize claim claim {FILLER}"), sms(ENGLISH)]
    grid = jsma_grid(word_version(), spam, [0.1, 1], [0.01, 0.2], reader=READER, ham=HAM, seed=0)
    assert grid[0][0] == 0
    assert grid[0][1] < grid[1][1] == 1


def test_on_a_hardened_model_searches_beat_random_edits_and_reused_ones():
    examples = [each for each in written_examples(READER) if each.message.channel == "sms"]
    baseline, hardened = fit_version(examples), fit_version(examples, hardened=True)
    spam = [each for each in examples if each.spam and each.side == "training"][::8]
    options = {"ham": [each for each in examples if not each.spam], "budget": Budget(0.1, 500)}
    by_chance = attack("typos", spam, hardened, **options)
    for name in ("textbugger", "jsma", "adaptive"):
        fresh = attack(name, spam, hardened, **options)
        old = [each.message for each in attack(name, spam, baseline, **options)]
        reused = (hardened.scores(old) < 5) & [each.attacked for each in fresh]
        through = sum(each.evaded for each in fresh)
        assert through > max(sum(each.evaded for each in by_chance), reused.sum()), name
