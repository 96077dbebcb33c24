"""One attack on one message: the goal, the budgets, and the only way to ask the model."""

from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random

from gateway.message import Message, Reader
from gateway.scoring.canonical import language
from gateway.scoring.model import Differentiable, Floats
from hardening.attacks.draft import Draft, Move
from hardening.attacks.outcome import Budget
from hardening.attacks.victim import Victim
from training.examples import Example

# A search scores at most this many characters for each query in its budget, so that a long
# message costs no more than its length and a constant. Whole-message queries get at least _FEW.
_CHARACTERS_A_QUERY = 1000
_FEW = 24
_SURROGATE_SAMPLES = 400

Constraint = Callable[[Sequence[Move]], bool]


class Spent(Exception):
    """The queries have run out. The best attempt so far stands."""


class Trial:
    """The goal is a score under the threshold. `best` is the nearest that allowed moves came."""

    def __init__(
        self,
        example: Example,
        score: float,
        *,
        victim: Victim,
        reader: Reader,
        budget: Budget,
        threshold: float,
        seed: int,
    ) -> None:
        self.example, self.victim, self.reader = example, victim, reader
        self.budget, self.threshold, self.seed = budget, threshold, seed
        self.random = Random(b"%d " % seed + example.raw)
        self.language = language(example.message.text)
        self.constraints: list[Constraint] = []
        self.queries = 0
        self.score_before = self.best_score = score
        self.best: Sequence[Move] = ()
        self.padding: Sequence[Move] = ()  # goes with every attempt
        # Set by attacks that change more than words: the real message, and what was done.
        self.rewritten: tuple[bytes, str] | None = None
        self._asked: set[str] = set()
        affordable = budget.queries * _CHARACTERS_A_QUERY // (len(example.message.text) + 1)
        self._whole_queries_left = max(affordable, _FEW)

    @cached_property
    def draft(self) -> Draft:
        return Draft(self.example, self.reader)

    @cached_property
    def most_edits(self) -> int:
        return self.budget.edits(len(self.draft.words))

    @property
    def won(self) -> bool:
        return self.best_score < self.threshold

    @property
    def queries_left(self) -> int:
        return self.budget.queries - self.queries

    @property
    def attempts_left(self) -> int:
        return min(self.queries_left, self._whole_queries_left)

    def allows(self, moves: Sequence[Move]) -> bool:
        padding = sum(move.place < 0 for move in moves)
        return (
            padding <= self.budget.padding
            and len(moves) - padding <= self.most_edits
            and all(constraint(moves) for constraint in self.constraints)
        )

    def attempt(self, attempts: Sequence[Sequence[Move]]) -> list[float]:
        """Score the message under each set of moves. A set past the budget only informs."""
        scores = self._ask([self.draft.message([*self.padding, *moves]) for moves in attempts])
        for score, moves in sorted(zip(scores, attempts, strict=True), key=lambda pair: pair[0]):
            if score < self.best_score and self.allows(moves):
                self.best_score, self.best = score, list(moves)
        return scores

    def commit(self, moves: Sequence[Move]) -> None:
        """Make these moves the best attempt, whatever they score and even with no queries left."""
        self.best = moves
        [self.best_score] = self._ask([self.draft.message([*self.padding, *moves])])

    def attempt_raw(self, raw: bytes, note: str) -> None:
        """Score a real message. The first one stands even with no queries to spend."""
        first = self.rewritten is None
        if first:
            self.rewritten = raw, note
        [score] = self._ask([self.reader.read(raw, self.victim.channel)])
        if first or score < self.best_score:
            self.best_score, self.rewritten = score, (raw, note)

    def probe(self, texts: Sequence[str]) -> list[float]:
        """Score short texts. Each new one is a query, even if an earlier message asked it."""
        new = set(texts) - self._asked
        self._spend(len(new))
        self._asked |= new
        return self.victim.probe(texts)

    def jacobian(self, moves: Sequence[Move], words: Sequence[str]) -> Floats:
        """The margin's slope by each word's count. One query, as a backward pass is."""
        self._spend(1)
        return self._gradients.jacobian(self.draft.message(moves), words)

    @cached_property
    def _gradients(self) -> Differentiable:
        if isinstance(self.victim.version.model, Differentiable):
            return self.victim.version.model
        from hardening.attacks.surrogate import Surrogate

        samples = min(self.attempts_left // 2, _SURROGATE_SAMPLES)
        if samples < 2 or not self.draft.words:
            raise Spent
        good = self.victim.good_words(self.language)[: samples // 8]
        return Surrogate(self.draft, good, self._ask, samples, self.random)

    def ask(self, messages: Sequence[Message]) -> list[float]:
        """Score attempts on this message, a query each."""
        self._spend(len(messages))
        return self.victim.scores(messages)

    def _ask(self, messages: Sequence[Message]) -> list[float]:
        if len(messages) > self._whole_queries_left:
            raise Spent
        self._whole_queries_left -= len(messages)
        return self.ask(messages)

    def _spend(self, queries: int) -> None:
        if queries > self.queries_left:
            raise Spent
        self.queries += queries
