"""Labelled data sets in the store. A corpus is a named batch of labels that only trains."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gateway.errors import HauberkError
from gateway.store.labels import CORPUS, Labels
from hauberk.admin.teaching import Progress, teach
from hauberk.site import Site
from training.corpora import PUBLIC_CORPORA, fetch, public_corpus
from training.sources import STDIN, Reading, labelled_messages


def list_corpora(site: Site) -> dict[str, list[dict[str, Any]]]:
    """Every stored batch of labels, and the public sets that can be fetched."""
    return {
        "stored": [asdict(batch) for batch in Labels(site.database).batches()],
        "public": [{"name": name, **asdict(corpus)} for name, corpus in PUBLIC_CORPORA.items()],
    }


def add_corpus(
    site: Site,
    reading: Reading,
    paths: Sequence[str] = (),
    ham: Sequence[str] = (),
    spam: Sequence[str] = (),
    *,
    name: str | None = None,
    progress: Progress = lambda _text: None,
) -> dict[str, Any]:
    """Store a data set, or add to the one of that name."""
    if not (paths or ham or spam):
        raise HauberkError("name a labelled file or folder, or messages with --ham and --spam")
    found = labelled_messages(reading, paths, ham, spam)
    name = name or _name_for([*paths, *ham, *spam][0])
    return teach(site, found, reading, via=CORPUS, batch=name, progress=progress)


def fetch_corpus(
    site: Site, name: str, mirror: str | None = None, progress: Progress = lambda _text: None
) -> dict[str, Any]:
    """Download a public set and store it. Nothing is stored unless all of it arrived."""
    corpus = public_corpus(name)
    with TemporaryDirectory(prefix="download-", dir=site.state) as folder:
        data = fetch(corpus, Path(folder), mirror, progress)
        return add_corpus(site, Reading(corpus.channel), [str(data)], name=name, progress=progress)


def _name_for(path: str) -> str:
    if path == STDIN:
        return "stdin"
    place = Path(path).resolve()
    # Many data sets use these names, and two must not become one corpus.
    is_common = place.stem.lower() in ("train", "test", "ham", "spam", "data", "index", "full")
    name = f"{place.parent.name}-{place.stem}" if is_common else place.stem
    return name.encode(errors="replace").decode()
