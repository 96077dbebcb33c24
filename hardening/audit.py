"""Looks for wrong labels before anything is trained on them.

Every label that teaches something disagrees with the active model, so that alone shows nothing.
An honest mistake lies near the threshold, though, while a flipped label lies where ordinary mail
of the other class does. And if the model merely does not know this site's mail, the site's other
labels will say so. A label looks wrong when the model is sure and the other labels agree with it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.canonical import chunks, tokens
from gateway.scoring.model import Floats
from gateway.scoring.version import Version
from hardening.gate.rules import Reason
from hardening.settings import GateSettings
from training.examples import Example

SURELY_HAM, SURELY_SPAM = SPAM_THRESHOLD - 7.0, SPAM_THRESHOLD + 3.0
_SMALLEST_BATCH = 20
_FEWEST_OF_A_CLASS = 5
_FOLDS = 5
_CHARACTERS_READ = 1500
_MOST_PEERS = 5000

Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Audit:
    suspects: Sequence[tuple[Example, float]]  # with its score; the most glaring first
    objections: Sequence[Reason]


def is_surely_against(spam: Flags, scores: Floats) -> Flags:
    return np.where(spam, scores < SURELY_HAM, scores > SURELY_SPAM)


def audit(
    new: Sequence[Example], others: Sequence[Example], model: Version, settings: GateSettings
) -> Audit:
    """Check the `new` labels, as a whole and batch by batch. `others` are older labels."""
    if not new:
        return Audit((), ())
    spam = np.array([each.spam for each in new])
    scores = model.scores([each.message for each in new])
    against = is_surely_against(spam, scores)
    suspect = against & ~_backed_by_peers(new, others) if against.any() else against
    ordinary = np.array([not each.correction for each in new])
    # Users are held in check by their cap instead, so that none of them can block every run.
    by_admin = np.array([not each.reporter for each in new])

    swapped, flipped = [], []
    for name, cure, batch in _batches(new):
        rows = batch[by_admin[batch]]
        sample = rows[ordinary[rows]]
        if _looks_swapped(spam[rows], against[rows], ordinary[rows]):
            suspect[rows] = against[rows]
            wrong = f"{np.sum((scores[rows] >= SPAM_THRESHOLD) != spam[rows]):,} of {len(rows):,}"
            text = f"Ham and spam look swapped in {name}: {wrong} contradict the model; {cure}."
            swapped.append(Reason("swapped-labels", text))
        elif len(sample) >= _SMALLEST_BATCH and suspect[sample].mean() > settings.max_wrong_labels:
            share = f"at least {suspect[sample].mean():.0%} of {name}"
            flipped.append(
                Reason("flipped-labels", f"Too many labels look wrong: {share}; {cure}.")
            )
    glaring = sorted(np.flatnonzero(suspect), key=lambda row: -abs(scores[row] - SPAM_THRESHOLD))
    # The last is the narrowest, and so says best what to undo.
    return Audit([(new[row], float(scores[row])) for row in glaring], (swapped or flipped)[-1:])


def _batches(new: Sequence[Example]) -> Iterator[tuple[str, str, NDArray[np.intp]]]:
    """The whole and then each batch, since a large honest batch could hide a small bad one."""
    yield "the new labels", "check those that the report lists", np.arange(len(new))
    rows = defaultdict(list)
    for row, example in enumerate(new):
        rows[example.source].append(row)
    for source, own in rows.items():
        yield f"the batch {source}", "undo it or learn it again", np.array(own)


def _looks_swapped(spam: Flags, against: Flags, ordinary: Flags) -> bool:
    """Whether the model is sure against most of each class.

    A site's mail may be strange to the model, and so may a run of corrections, but not so that
    both classes come out backwards. With one class, nearly all of it must be contradicted.
    """
    classes = [against[spam == side] for side in (False, True)]
    if min(map(len, classes)) >= _FEWEST_OF_A_CLASS:
        return all(each.mean() > 0.5 for each in classes)
    return ordinary.sum() >= _SMALLEST_BATCH and bool(against[ordinary].mean() > 0.7)


def _backed_by_peers(new: Sequence[Example], others: Sequence[Example]) -> Flags:
    """Whether a simple model of the site's other labels agrees with each. Near-duplicates do not
    vouch for one another, and with too few labels none is backed."""
    examples = [*new, *others[-_MOST_PEERS:]]
    spam = np.array([each.spam for each in examples])
    groups = [each.group or str(row) for row, each in enumerate(examples)]
    if any(len(set(np.compress(spam == side, groups))) < 2 * _FOLDS for side in (False, True)):
        return np.zeros(len(new), dtype=bool)
    counts = HashingVectorizer(analyzer=_words, n_features=2**17, binary=True, norm=None)
    features = TfidfTransformer().fit_transform(counts.transform(examples))
    peers = LogisticRegression(solver="liblinear", class_weight="balanced", random_state=0)
    guessed = cross_val_predict(peers, features, spam, groups=groups, cv=GroupKFold(_FOLDS))
    backed: Flags = (guessed == spam)[: len(new)]
    return backed


def _words(example: Example) -> list[str]:
    text = example.message.text[:_CHARACTERS_READ]
    return [token.word for chunk in chunks(text) for token in tokens(chunk)]
