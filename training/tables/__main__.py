"""Rebuild the packaged tables: `python -m training.tables [NAME]...`."""

import sys
from importlib import import_module

# Each is built from those before it.
BUILDERS = ("characters", "han", "lexicon", "vectors")


def main(names: list[str]) -> None:
    if set(names) - set(BUILDERS):
        sys.exit(f"The tables are: {', '.join(BUILDERS)}")
    for name in BUILDERS:
        if name in names or not names:
            print(f"Building {name}", file=sys.stderr)
            import_module(f"training.tables.{name}").build()


if __name__ == "__main__":
    main(sys.argv[1:])
