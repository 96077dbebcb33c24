"""Clean accuracy beside the peers, the starter model's, and what a site gains, as Markdown.

    python -m benchmarks.accuracy CORPORA                      # the test splits
    python -m benchmarks.accuracy CORPORA --split validation   # while developing

Shares come with 95% Wilson intervals.
"""

import argparse
from pathlib import Path

from benchmarks.clean.learning import learning_table
from benchmarks.clean.peers import peers_table
from benchmarks.clean.starter import starter_table
from benchmarks.peers import PEERS


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = {"peers": peers_table, "starter": starter_table, "learning": learning_table}
    add = parser.add_argument
    add("corpora", type=Path, help="the folder of unpacked corpora")
    add("--split", choices=("test", "validation"), default="test")
    add("--tables", nargs="*", choices=tables, default=list(tables))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="name none to skip them")
    add("--sizes", nargs="*", type=int, default=[20, 200, 2000], help="labels that a site has")
    add("--cache", type=Path, default=Path("build/robustness"), help="for built models")
    add("--peer-cache", type=Path, help="for the peers' training, if not in --cache")
    options = parser.parse_args(arguments)
    options.cache.mkdir(parents=True, exist_ok=True)
    for name in options.tables:
        print(tables[name](options), flush=True)


if __name__ == "__main__":
    main()
