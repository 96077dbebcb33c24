"""Scores a sample of live mail with the previous version, and counts where the two differ."""

import random
from collections import Counter, deque

from gateway.judge.following import Lineup
from gateway.scoring.calibration import SPAM_THRESHOLD
from gateway.store.database import Database
from gateway.store.shadow import Shadow, ShadowCounts
from gateway.verdict import Verdict

# Bounds the work of one poll. Under more load than this, the sample thins.
MOST_WAITING = 50


class Shadowing:
    def __init__(self, database: Database, share: float) -> None:
        self._store = Shadow(database)
        self._share = share
        # A verdict of None is a failure to score.
        self._waiting: deque[tuple[Lineup, Verdict | None]] = deque(maxlen=MOST_WAITING)

    def offer(self, lineup: Lineup, verdict: Verdict) -> None:
        if lineup.standby and random.random() < self._share:
            self._waiting.append((lineup, verdict))

    def count_error(self, lineup: Lineup) -> None:
        self._waiting.append((lineup, None))

    def flush(self) -> None:
        """Score what is waiting and store the counts. Blocks."""
        counts: dict[int, Counter[str]] = {}
        for _ in range(len(self._waiting)):
            lineup, verdict = self._waiting.popleft()
            tally = counts.setdefault(lineup.activation_id, Counter())
            if verdict is None:
                tally["errors"] += 1
            elif lineup.standby and verdict.message:
                was_spam = lineup.standby.scores([verdict.message])[0] >= SPAM_THRESHOLD
                tally["compared"] += 1
                if was_spam != verdict.spam:
                    tally["newly_spam" if verdict.spam else "newly_ham"] += 1
        for activation_id, tally in counts.items():
            self._store.add(activation_id, ShadowCounts(**tally))
