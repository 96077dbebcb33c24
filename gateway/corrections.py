"""Labels that override the model at once, for their message and its near-duplicates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gateway.likeness import Likeness
from gateway.message import Channel, Message
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.scoring.fingerprint import NearDuplicates, identity, signature, usual_pairs
from gateway.scoring.model import Evidence
from gateway.store.labels import ADMIN, Override
from gateway.verdict import Verdict

NEAR = 0.65  # the share of word pairs in common
# Strangers write the same few words, such as "Invoice attached", by chance.
FEWEST_WORDS = 6
CORRECTED_SPAM = SPAM_THRESHOLD + 1
CORRECTED_HAM = 0.0


@dataclass(frozen=True, slots=True)
class Correction:
    label_id: int
    spam: bool
    reporter: str
    likeness: Likeness


class Corrections:
    def __init__(self, overrides: Iterable[Override] = ()) -> None:
        self._exact: dict[tuple[str, str], Correction] = {}
        self._near: dict[tuple[str, Channel], NearDuplicates[Correction]] = {}
        for row in overrides:
            likeness = Likeness.from_bytes(row.likeness)
            correction = Correction(row.label_id, row.spam, row.reporter, likeness)
            self._exact[row.reporter, row.identity] = correction
            index = self._near.setdefault((row.reporter, row.channel), NearDuplicates())
            index.add(likeness.signature, correction)

    def apply(self, raw: bytes, verdict: Verdict, recipients: Sequence[str] = ()) -> Verdict:
        """The verdict, changed if a correction says otherwise. Free if there are none."""
        if not self._near or verdict.message is None:
            return verdict
        correction = self.find(raw, verdict.message, verdict.score, recipients)
        if correction is None or correction.spam == verdict.spam:
            return verdict
        score = CORRECTED_SPAM if correction.spam else CORRECTED_HAM
        text = (
            f"{correction.reporter or 'the admin'} labelled this message or one like it "
            f"{'spam' if correction.spam else 'ham'} (label {correction.label_id})"
        )
        evidence = (Evidence("correction", text, score - verdict.score), *verdict.evidence)
        return replace(verdict, score=score, padding_proof=False, evidence=evidence)

    def find(
        self, raw: bytes, message: Message, score: float, recipients: Sequence[str] = ()
    ) -> Correction | None:
        """The admin's correction, or else one that every recipient gave."""
        users = sorted({recipient.lower() for recipient in recipients} - {ADMIN})
        if not all((user, message.channel) in self._near for user in users):
            users = []
        if not users and (ADMIN, message.channel) not in self._near:
            return None
        name, pairs = identity(raw, message), usual_pairs(message)
        sketch = signature(pairs)

        def given_by(reporter: str) -> Correction | None:
            if exact := self._exact.get((reporter, name)):
                return exact
            index = self._near.get((reporter, message.channel))
            if not index or len(pairs) < FEWEST_WORDS or not (near := index.near(sketch, NEAR)):
                return None
            # The nearest alone decides. If it does not apply, the model does.
            _, nearest = near[0]
            if nearest.spam:
                return nearest if nearest.likeness.condemns(message) else None
            return nearest if nearest.likeness.vouches_for(message, score) else None

        if admins := given_by(ADMIN):
            return admins
        given = [given_by(user) for user in users]
        return given[0] if len({each and each.spam for each in given}) == 1 else None
