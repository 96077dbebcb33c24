"""An invented site whose mail no starter model has seen, and settings for runs of seconds."""

from dataclasses import replace
from functools import cache
from random import Random

from gateway.message import Reader
from hardening.pace import Pace
from hardening.run import examine
from hardening.settings import HardeningSettings
from tests.support.models import mail
from training.dataset import written_examples
from training.examples import Example
from training.splits import with_sides

READER = Reader()
QUICK = {"loop": {"rounds": 1, "messages": 40, "queries": 60}, "gate": {"attacked_messages": 15}}

_words = str.split
_COMMON = _words(
    """the a and to of for with our this that we is on at about more next after some"""
)
HAM_WORDS = _words(
    """hive queen frame honey swarm meadow clover comb keeper apiary smoker nectar brood
    meeting minutes agenda tuesday thanks notes visit shed fence weather inspection colony
    wax orchard pollen feeder winter spring mites treatment harvest jars labels rota"""
)
SPAM_WORDS = _words(
    """tonic elixir crystal miracle secret bottle cleanse glow ancient formula vitality potent
    remedy radiant supply exclusive bargain bonus hurry guarantee discount order claim
    amazing instant wonder unlock detox magnet amulet energy lucky fortune"""
)


def invented_mail(random, spam, words=None, sender=None):
    own = words or (SPAM_WORDS if spam else HAM_WORDS)
    body = [random.choice(own if random.random() < 0.6 else _COMMON) for _ in range(24)]
    sender = sender or f"{random.choice(_COMMON)}@host{random.randrange(40)}.example.org"
    return mail(" ".join(body) + ".", " ".join(random.sample(own, 3)), sender)


def labelled(pairs, first=1, **fields):
    """Examples as the store would give them, from (raw, spam) pairs."""
    return with_sides(
        [
            Example(raw, READER.read(raw), spam, label_id=number, **{"source": "first"} | fields)
            for number, (raw, spam) in enumerate(pairs, first)
        ]
    )


def invented_pairs(count, seed=0):
    random = Random(seed)
    return [(invented_mail(random, spam), spam) for spam in [False, True] * (count // 2)]


@cache
def site_labels():
    return labelled(invented_pairs(300))


@cache
def samples():
    """The whole guard set, and part of the replay set."""
    written = written_examples(READER)
    return [each for row, each in enumerate(written) if each.side == "gate" or row % 4 == 0]


def flipped(examples, every=lambda row: True):
    return [replace(each, spam=each.spam != every(row)) for row, each in enumerate(examples)]


def run(labels, incumbent, anchor=None, **settings):
    return examine(
        [*labels, *samples()],
        incumbent,
        anchor or incumbent,
        reader=READER,
        settings=HardeningSettings(**QUICK | settings),
        pace=Pace(),
    )


@cache
def first_run():
    """The starter model and the invented site's labels."""
    from gateway.scoring.starter import load_starter

    return run(site_labels(), load_starter())


def site_model():
    return first_run().attempt.hardened.version


def rules(finding):
    return [reason.rule for reason in finding.reasons]
