"""Finds few enough edits that get a message through.

Plain greedy search stalls on a model that takes a maximum over windows and views: no single edit
helps while a second window scores as high. So edits are valued in a few words of context, where
nothing masks them, and chosen from above: make them all, then take back those not needed. There a
flat score helps, since an edit outside every bad window is taken back for free.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from math import exp
from random import Random

from gateway.scoring.calibration import SPAM_THRESHOLD
from hardening.attacks.draft import Move
from hardening.attacks.outcome import Budget
from hardening.attacks.ranking import Ranking
from hardening.attacks.trial import Spent, Trial
from hardening.attacks.words import cased_like

# The replacements that one kind of edit offers for a word in lower case.
Editor = Callable[[str, Random], Sequence[str]]

_FIRST_BATCH = 8
_RUNNERS_UP = 3
_POOL = 48
_MOST_SURVEYED = 250
# Up to this many words, there are queries enough to try the runners-up in context too.
_SHORT = 100


@dataclass(frozen=True, slots=True)
class WordSearch:
    editors: tuple[Editor, ...]
    ranking: Ranking
    # Whether the Jacobian sorts a word's replacements, which spares a query for each.
    shortlist: bool = False
    # Whether a gain is multiplied by the softmax of the word's rank weight, as in PWWS.
    weigh_by_saliency: bool = False
    more_moves: Callable[[Trial], list[Move]] = lambda trial: []

    def __call__(self, trial: Trial) -> None:
        plan: list[Move] = []
        spare: list[Move] = []
        for moves, runners_up in self._survey(trial):
            plan += moves
            spare += runners_up
            fill(trial, plan)
            if trial.won:
                return
        if more := self.more_moves(trial):
            plan += more
            fill(trial, plan)
        settle(trial, plan, spare)

    def _survey(self, trial: Trial) -> Iterator[tuple[list[Move], list[Move]]]:
        """Each word's best edit and its runners-up, in growing batches: easy wins end early."""
        draft = trial.draft
        ranked = islice(self.ranking(trial), _MOST_SURVEYED)
        reserve = trial.queries_left // 6
        size = _FIRST_BATCH
        with suppress(Spent):
            while size and (batch := list(islice(ranked, size))):
                before = trial.queries
                moves, runners_up = [], []
                for first, gain, (best, *others) in self._value(trial, batch):
                    for place in draft.places[draft.words[first]]:
                        moves.append(Move(place, best, gain=gain))
                        runners_up += [Move(place, text, gain=gain) for text in others]
                yield moves, runners_up
                cost = (trial.queries - before) / len(batch) + 2
                size = max(0, min(2 * size, int((trial.queries_left - reserve) / cost)))

    def _value(
        self, trial: Trial, batch: list[tuple[int, float]]
    ) -> Iterator[tuple[int, float, list[str]]]:
        draft = trial.draft
        options = {at: replacements(self.editors, draft.words[at], trial.seed) for at, _ in batch}
        texts = [text for offered in options.values() for text in offered]
        scores = trial.jacobian((), texts).tolist() if self.shortlist else trial.probe(texts)
        alone = dict(zip(texts, scores, strict=True))
        thorough = len(draft.places) <= _SHORT * trial.budget.queries / Budget().queries
        shortlists, tried = {}, {}
        for place, offered in options.items():
            best = shortlists[place] = sorted(offered, key=alone.__getitem__)[: 1 + _RUNNERS_UP]
            left, right = draft.surroundings(place)
            spelt = (draft.words[place], *best[: len(best) if thorough else 1]) if best else ()
            tried[place] = [left + text + right for text in spelt]
        in_context = iter(trial.probe([text for each in tried.values() for text in each]))
        for place, saliency in batch:
            if best := shortlists[place]:
                old, *news = islice(in_context, len(tried[place]))
                new = min(news)
                best.insert(0, best.pop(news.index(new)))
                share = saliency / max(trial.score_before, SPAM_THRESHOLD)
                weight = exp(min(share, 1.0)) if self.weigh_by_saliency else 1.0
                yield place, weight * (old - new), best


def spellings(editors: tuple[Editor, ...], word: str, random: Random) -> tuple[str, ...]:
    offered = (cased_like(word, new) for each in editors for new in each(word.lower(), random))
    return tuple(new for new in dict.fromkeys(offered) if new and new != word)


@lru_cache(maxsize=200_000)
def replacements(editors: tuple[Editor, ...], word: str, seed: int) -> tuple[str, ...]:
    """The same for a word throughout a run, so that their scores can be reused."""
    return spellings(editors, word, Random(f"{seed} {word.lower()}"))


def fill(trial: Trial, plan: Sequence[Move]) -> None:
    """Spend the budget on the most promising moves. If that wins, find how few of them do."""
    moves = _by_gain(plan)[: trial.most_edits]
    while moves and not trial.allows(moves):
        del moves[-1 - len(moves) // 8 :]
    if not moves or trial.attempt([moves])[0] >= trial.threshold:
        return
    low, high = 0, len(moves)
    while high - low > 1 + high // 8 and trial.attempts_left:
        middle = (low + high) // 2
        [score] = trial.attempt([moves[:middle]])
        if score < trial.threshold:
            high, trial.best, trial.best_score = middle, moves[:middle], score
        else:
            low = middle


def settle(trial: Trial, plan: Sequence[Move], spare: Sequence[Move] = ()) -> None:
    """The slower steps, for when the most promising moves were not enough."""
    if not trial.won:
        prune(trial, _by_gain(plan))
    exchange(trial, [*plan, *spare])


def prune(trial: Trial, moves: list[Move]) -> None:
    """If all the moves together win, take back the weakest until the rest are within budget."""
    if len(moves) <= trial.most_edits or trial.attempt([moves])[0] >= trial.threshold:
        return
    needed: list[Move] = []
    finest = 1 + len(moves) // max(trial.attempts_left // 3, 1)
    step = max(len(moves) // 4, 1)
    while moves and not trial.won and len(needed) <= trial.most_edits:
        if trial.attempt([needed + moves[:-step]])[0] < trial.threshold:
            del moves[-step:]
            step = max(min(2 * step, len(moves) // 2), 1)
        elif step > finest:
            step //= 2
        else:
            needed += moves[-step:]
            del moves[-step:]


def exchange(trial: Trial, moves: Sequence[Move]) -> None:
    """Trade the least useful moves for better ones, now valued in the whole message."""
    pool = sorted(moves, key=lambda move: -move.gain)
    for first in [*range(0, len(pool), _POOL)] * 2:
        if trial.won or not _worth_refining(trial):
            return
        held, start = list(trial.best), trial.best_score
        offers = [move for move in pool[first : first + _POOL] if move not in held]
        scores = trial.attempt([_joined(held, [move]) for move in offers])
        helpful = sorted((s, move) for s, move in zip(scores, offers, strict=True) if s < start)
        if not helpful or trial.won:
            continue
        better = _joined([], [move for _, move in reversed(helpful)])[::-1]
        inside = sorted(held, key=lambda move: move.gain)[:_POOL]
        losses = trial.attempt([[m for m in held if m is not move] for move in inside])
        weakest = [move for _, move in sorted(zip(losses, inside, strict=True))]
        trades = []
        for count in {min(2**power, len(better)) for power in range(6)}:
            grown = _joined(held, better[:count])
            excess = len(grown) - trial.most_edits
            dropped = [move for move in weakest if move in grown][: max(excess, 0)]
            trades.append([move for move in grown if move not in dropped])
        trial.attempt(trades)


def _worth_refining(trial: Trial) -> bool:
    """Refining adds a fraction of what the first choice gained, so a wide miss is given up."""
    gained = trial.score_before - trial.best_score
    return trial.best_score - trial.threshold < max(gained / 3, 1.5)


def _joined(held: Sequence[Move], new: Sequence[Move]) -> list[Move]:
    """Both sets. A word has one replacement, the last, and any number of words before it."""
    joined = {move if move.adds else move.place: move for move in (*held, *new)}
    return list(joined.values())


def _by_gain(plan: Sequence[Move]) -> list[Move]:
    return sorted((move for move in plan if move.gain > 0), key=lambda move: -move.gain)
