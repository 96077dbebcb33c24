"""Near-duplicate groups, which the store and the in-memory data sets both assign by this code."""

import hashlib
from collections.abc import Iterable, Sequence

from gateway.scoring.fingerprint import Hashes, NearDuplicates, pack

SAME_GROUP = 0.6  # the share of word pairs in common


def assign_groups(
    signatures: Sequence[Hashes],
    identities: Sequence[str],
    known: Iterable[tuple[Hashes, str]] = (),
) -> list[str]:
    """A group for each message, whatever their order. Groups that are `known` never change."""
    settled = NearDuplicates[str]()
    for signature, group in known:
        settled.add(signature, group)
    groups = [""] * len(signatures)
    for family in _families(signatures):
        nearest = {row: settled.near(signatures[row], SAME_GROUP)[:1] for row in family}
        found = [match for matches in nearest.values() for match in matches]
        founder = family[0]
        shared = max(found)[1] if found else _name(signatures[founder], identities[founder])
        for row in family:
            groups[row] = nearest[row][0][1] if nearest[row] else shared
    return groups


def side_key(group: str) -> str:
    """The part of a group's name that decides its side."""
    return group.partition("/")[0]


def _name(signature: Hashes, identity: str) -> str:
    # The side rests on two hashes alone, which near-duplicates mostly share. So two sites that
    # met different members of a group first still tend to put it on the same side.
    if not len(signature):
        return identity
    packed = pack(signature)
    return f"{packed[:8].hex()}/{hashlib.sha256(packed).hexdigest()[:12]}"


def _families(signatures: Sequence[Hashes]) -> Iterable[list[int]]:
    """The rows that chains of near-duplicates connect, each list in order of signature."""
    order = sorted(range(len(signatures)), key=lambda row: pack(signatures[row]))
    parents = list(range(len(signatures)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = row = parents[parents[row]]
        return row

    seen = NearDuplicates[int]()
    for row in order:
        for _, other in seen.near(signatures[row], SAME_GROUP):
            parents[root(other)] = row
        seen.add(signatures[row], row)
    families: dict[int, list[int]] = {}
    for row in order:
        families.setdefault(root(row), []).append(row)
    return families.values()
