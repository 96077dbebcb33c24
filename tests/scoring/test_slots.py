from dataclasses import replace
from random import Random
from string import ascii_lowercase

import numpy as np

from gateway.message import Message, View
from gateway.scoring.features import Encoder, in_heading
from gateway.scoring.heads import BIAS, DISGUISE_STEPS, LENGTH_SLOTS
from gateway.scoring.repair import Repair
from gateway.scoring.slots import ROUTING, SIGNALS, TRAITS, UNHASHED, WORDS, fact_slot, word_slot
from training.window.priors import SIGNAL_MARGINS


def nonsense(count):
    random = Random(0)
    return ["".join(random.choices(ascii_lowercase, k=9)) for _ in range(count)]


def test_nothing_that_a_sender_writes_leaves_the_range_of_its_kind():
    words = tuple(nonsense(2000))
    view = View(" ".join(words) + " 发票 FR3E", traits=words)
    encoded = Encoder(Repair([])).message(Message("mail", (view,), traits=words, routing=words))
    text, traits = encoded.views[0]
    for slots, kind in (
        (text, WORDS),
        (in_heading(text), WORDS),
        (traits, TRAITS),
        (encoded.facts, TRAITS),
        (encoded.routing, ROUTING),
    ):
        assert kind.start <= slots.min() <= slots.max() < kind.stop


def test_each_signal_and_each_fixed_term_has_a_slot_to_itself():
    assert len({fact_slot(name, SIGNALS) for name in SIGNAL_MARGINS}) == len(SIGNAL_MARGINS)
    fixed = [BIAS, *LENGTH_SLOTS.tolist(), *DISGUISE_STEPS.tolist()]
    assert len(set(fixed) & set(UNHASHED)) == len(fixed)


def test_the_luckiest_nonsense_in_the_subject_does_not_get_proven_spam_through(starter, guard):
    words = nonsense(200_000)
    slots = np.array([word_slot(word) for word in words])
    weights = sum(table.weights for table in starter.model.tables["mail"].values())
    luckiest = words[(weights[slots] + weights[in_heading(slots)]).argmin()]
    untitled = [
        replace(each.message, subject="", sender_name="")
        for each in guard
        if each.message.channel == "mail"
    ]
    proven = [each for each in untitled if starter.is_padding_proof(each)]
    assert proven
    for message in proven:
        assert starter.is_padding_proof(replace(message, subject=f"{luckiest} " * 10))
