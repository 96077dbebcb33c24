"""The order in which to go at a message's words. Each distinct word comes once, with its weight."""

from collections.abc import Callable, Iterator, Sequence

from hardening.attacks.trial import Trial

Ranking = Callable[[Trial], Iterator[tuple[int, float]]]


def worst_first(trial: Trial, sentences: Sequence[list[int]]) -> list[tuple[float, list[int]]]:
    """Each sentence after its own score."""
    scores = trial.probe([trial.draft.passage(sentence) for sentence in sentences])
    return sorted(zip(scores, sentences, strict=True), key=lambda pair: -pair[0])


def by_deletion(trial: Trial) -> Iterator[tuple[int, float]]:
    """Sentences by their own score, then words by how far their sentence falls without them.

    A model that takes a maximum is blind to a word beside a worse passage. Such words are kept
    for the end, not dropped.
    """
    draft = trial.draft
    seen: set[str] = set()
    idle: list[tuple[int, float]] = []
    for score, sentence in worst_first(trial, draft.sentences[: trial.queries_left // 4]):
        new = {draft.words[place]: place for place in sentence if draft.words[place] not in seen}
        seen.update(new)
        without = trial.probe([draft.passage(sentence, place) for place in new.values()])
        falls = [(place, score - each) for place, each in zip(new.values(), without, strict=True)]
        for place, fall in sorted(falls, key=lambda pair: -pair[1]):
            if fall > 0:
                yield place, fall
            else:
                idle.append((place, fall))
    yield from sorted(idle, key=lambda pair: -pair[1])


def by_gradient(trial: Trial) -> Iterator[tuple[int, float]]:
    """Words by the model's Jacobian."""
    places = trial.draft.places
    slopes = trial.jacobian((), list(places)).tolist()
    ranked = sorted(zip(places.values(), slopes, strict=True), key=lambda pair: -pair[1])
    yield from ((each[0], slope) for each, slope in ranked)
