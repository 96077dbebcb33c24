"""Print the spam that each peer catches at 1% false positives, and its cost."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.peers import PEERS, score_with_peer
from benchmarks.peers.corpora import TRAINED_ON, labelled_mail, training_for
from training.evaluation import caught_at


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of unpacked corpora")
    parser.add_argument("cache", type=Path, help="where training and scores are kept")
    parser.add_argument("--peer", action="append", choices=PEERS)
    parser.add_argument("--set", action="append", choices=TRAINED_ON)
    options = parser.parse_args()
    for test_set, peer in product(options.set or TRAINED_ON, options.peer or PEERS):
        messages, labels = zip(*labelled_mail(options.corpora, test_set, "test"), strict=True)
        training = training_for(options.corpora, test_set)
        result, spam = score_with_peer(peer, training, messages, options.cache), np.array(labels)
        print(
            f"{test_set}: {peer} {result.version} (offline) catches"
            f" {caught_at(result.scores[~spam], result.scores[spam], 0.01)},"
            f" {result.cpu_ms:.2f} ms of CPU a message, {result.refused} refused",
            flush=True,
        )


if __name__ == "__main__":
    main()
