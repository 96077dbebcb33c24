"""Fits the default model's two heads, one channel at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from gateway.message import CHANNELS, Channel
from gateway.scoring.features import NOTHING, SLOTS, Encoded, Encoder, fact_slot, slot
from gateway.scoring.heads import (
    BIAS,
    Head,
    Terms,
    context_terms,
    stretch_terms,
    total,
    view_terms,
    whole_head,
    window_head,
)
from gateway.scoring.model import Floats, Model
from gateway.scoring.repair import Repair
from gateway.scoring.window_model import UNIT, Table, Tables, WindowModel
from training.examples import Example
from training.vectors import word_vectors
from training.window.rows import as_matrix
from training.window.solver import Prior, solve
from training.window.targets import repair_targets


@dataclass
class Recipe:
    cost: float = 0.5
    window_cost: float = 0.5
    epochs: int = 8
    rounds: int = 3
    sway: float = 1.0
    vectors: float = 1.0
    lowest: float = -9.0
    whole_lowest: float = -9.0
    highest: float = 9.0
    idf: float = 1.0
    nb: float = 0.0
    routing: float = 1.0
    signal: float = 0.0
    facts: float = 1.0
    ham: float = 1.0
    keep: int = 300_000


R = Recipe()


def fit(
    examples: Sequence[Example], *, parent: Model | None, seed: int, hardened: bool
) -> WindowModel:
    start = parent if isinstance(parent, WindowModel) else None
    known = start.encoder.repair.targets if start else ()
    encoder = Encoder(Repair(repair_targets(examples, known) if hardened else ()))
    tables = {}
    for channel in CHANNELS:
        own = [each for each in examples if each.message.channel == channel]
        before = start.tables[channel] if start else Tables(EMPTY, EMPTY)
        if not own:
            tables[channel] = before
            continue
        data = Data(own, encoder, seed)
        whole = data.fit_head(whole_head, before.whole, R.cost, 1, R.whole_lowest)
        window = (
            data.fit_head(window_head, before.window, R.window_cost, R.rounds, R.lowest)
            if hardened
            else EMPTY
        )
        tables[channel] = Tables(window, whole)
    return WindowModel(tables, encoder.repair.targets, R.sway if hardened else np.inf)


EMPTY = Table(np.zeros(0, np.int32), np.zeros(0, np.int16))


class Data:
    def __init__(self, examples, encoder, seed):
        self.seed = seed
        self.encoded = [encoder.message(each.message) for each in examples]
        self.contexts = [context_terms(each) for each in self.encoded]
        self.spam = np.array([each.spam for each in examples])
        self.weight = np.array([each.weight for each in examples]) * np.where(self.spam, 1, R.ham)
        self.signals = [fact_slot(s) for s in {s for e in examples for s in e.message.signals}]
        self.routing = np.unique(np.concatenate([e.routing for e in self.encoded]))
        self.traits = np.unique(
            np.concatenate(
                [e.facts for e in self.encoded] + [v.traits for e in self.encoded for v in e.views]
            )
        )
        self.disguises = np.unique(
            np.concatenate([v.text[:, 4] for e in self.encoded for v in e.views])
        )
        first = as_matrix(
            [
                c + view_terms(whole_head, None, e.views[0])
                for c, e in zip(self.contexts, self.encoded)
            ]
        )
        self.first = first
        present = csr_array(
            (np.ones_like(first.data), first.indices, first.indptr), shape=first.shape
        )
        s = present.T @ (self.weight * self.spam)
        h = present.T @ (self.weight * ~self.spam)
        ns, nh = self.weight[self.spam].sum(), self.weight[~self.spam].sum()
        idf = np.log((ns + nh + 2) / (s + h + 1)) / np.log(ns + nh + 2) * 1.5
        nb = np.abs(np.log((s / (ns + 1) + 2 / (ns + nh)) / (h / (nh + 1) + 2 / (ns + nh))))
        self.freedom = (idf + 0.1) ** (2 * R.idf) * (nb + 0.3) ** (2 * R.nb)
        self.freedom[self.routing] *= R.routing
        self.freedom[self.traits] *= R.facts
        self.freedom[BIAS] = 1
        words, self.vectors = word_vectors()
        self.vector_slots = np.array([slot(w) for w in words])

    def fit_head(self, head, before, cost, rounds, lowest):
        centre = before.weights * UNIT
        if not len(before.slots):
            centre[self.signals] = R.signal
        low = np.full(SLOTS, lowest)
        high = np.full(SLOTS, R.highest)
        low[self.routing] = low[self.traits] = low[BIAS] = -30
        high[self.routing] = high[self.traits] = high[BIAS] = 30
        low[self.signals] = low[self.disguises] = 0
        low[NOTHING] = high[NOTHING] = 0
        prior = Prior(centre, self.freedom, low, high)
        if head is whole_head:
            rows = self.first
        else:
            rows = as_matrix(
                [
                    c + [stretch_terms(e.views[0].text[:128])]
                    for c, e in zip(self.contexts, self.encoded)
                ]
            )
        weights = self.solve(rows, self.spam, self.weight * cost, prior, False)
        hard = []
        hams = np.flatnonzero(~self.spam)
        spams = np.flatnonzero(self.spam)
        for round in range(rounds):
            best = as_matrix(
                [
                    c
                    + max(
                        (view_terms(head, weights, v) for v in e.views),
                        key=lambda t: total(weights, t),
                    )
                    for c, e in zip(self.contexts, self.encoded)
                ]
            )
            hard.append(best[hams])
            rows = vstack([best[spams], *hard], format="csr")
            who = np.concatenate([spams, *[hams] * len(hard)])
            share = np.where(self.spam[who], 1, 1 / len(hard) ** 0.5)
            weights = self.solve(
                rows, self.spam[who], self.weight[who] * cost * share, prior, round == rounds - 1
            )
        values = np.rint(np.clip(weights / UNIT, -32767, 32767)).astype(np.int16)
        slots = np.flatnonzero(values)
        slots = np.sort(slots[np.argsort(-np.abs(values[slots]), kind="stable")[: R.keep]])
        return Table(slots.astype(np.int32), values[slots])

    def solve(self, rows, spam, costs, prior, last):
        if not R.vectors:
            return solve(rows, spam, costs, prior, self.seed, R.epochs)
        d = self.vectors.shape[1]
        dense = csr_array(rows[:, self.vector_slots] @ self.vectors)
        wide = Prior(
            *(
                np.concatenate([a, np.full(d, v)])
                for a, v in (
                    (prior.centre, 0),
                    (prior.freedom, R.vectors),
                    (prior.lowest, -99),
                    (prior.highest, 99),
                )
            )
        )
        w = solve(hstack([rows, dense], format="csr"), spam, costs, wide, self.seed, R.epochs)
        shift = np.zeros(SLOTS)
        shift[self.vector_slots] = self.vectors @ w[SLOTS:]
        if not last:
            return np.clip(w[:SLOTS] + shift, prior.lowest, prior.highest)
        return solve(
            rows, spam, costs, replace(prior, centre=prior.centre + shift), self.seed, R.epochs
        )
