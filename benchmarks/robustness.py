"""How much caught spam each attack gets past a plain and a hardened model, as Markdown.

    python -m benchmarks.robustness CORPORA                                    # the test split
    python -m benchmarks.robustness CORPORA --split validation --messages 30   # while developing

Both models learn the same training splits. Shares come with 95% Wilson intervals.
"""

import argparse
from pathlib import Path

from benchmarks.evasion import strength
from benchmarks.evasion.peers import peers_table
from benchmarks.evasion.tables import clean_table, evasion_tables
from benchmarks.peers import PEERS
from benchmarks.peers.corpora import training_for
from benchmarks.setting import Setting, built_version, load_version, progress, read_corpora

_TABLES = {
    "evasion": evasion_tables,
    "clean": clean_table,
    "controls": strength.against_controls,
    "openattack": strength.against_openattack,
    "rewriting": strength.rewriting_table,
}


def main(arguments: list[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    options.cache.mkdir(parents=True, exist_ok=True)
    progress("Reading the corpora")
    train, held_out = read_corpora(options.corpora, options.split, options.seed)
    models = {
        kind: load_version(given)
        if given
        else built_version(kind, train, options.seed, options.cache)
        for kind, given in (("baseline", options.baseline), ("hardened", options.hardened))
    }
    setting = Setting(
        train, held_out, models, options.messages, options.seed, options.cache, options.jobs
    )
    names = ", ".join(f"{kind} {version.name}" for kind, version in models.items())
    print(f"The {options.split} split, seed {options.seed}: {names}.\n")
    for name in options.tables:
        print(_TABLES[name](setting), flush=True)
    if options.peers:
        training = (
            training_for(options.corpora, "spamassassin")
            if options.split == "test"
            else [(each.raw, each.spam) for each in train if each.message.channel == "mail"]
        )
        print(peers_table(setting, options.peers, training, options.peer_cache or options.cache))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("corpora", type=Path, help="the folder of unpacked corpora")
    add("--split", choices=("test", "validation"), default="test")
    add("--messages", type=int, default=300, help="caught spam in each cell")
    add("--tables", nargs="*", choices=_TABLES, default=list(_TABLES))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="name none to skip them")
    for kind in ("baseline", "hardened"):
        add(f"--{kind}", type=Path, metavar="X.json", help="a built version, beside X.safetensors")
    add("--cache", type=Path, default=Path("build/robustness"), help="for models and cells")
    add("--peer-cache", type=Path, help="for the peers' training, if not in --cache")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=1, help="cells to measure at once")
    return parser


if __name__ == "__main__":
    main()
