"""Which messages a study reads: those at the paths given, or else a stored corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.errors import HauberkError
from hauberk.cli.common import note_left_out

if TYPE_CHECKING:
    from gateway.message import Channel
    from hauberk.site import Site
    from training.examples import Example


@dataclass(frozen=True)
class Source:
    paths: Sequence[str]
    ham: Sequence[str]
    spam: Sequence[str]
    corpus: str | None
    channel: "Channel | None"
    encoding: str | None

    def __post_init__(self) -> None:
        if self._names_files() and self.corpus is not None:
            raise HauberkError("a study reads either files or --corpus: leave one of them out")
        if self.encoding and not self.names_text():
            raise HauberkError(
                "--encoding is for tables and text files, and none is given: "
                "mail and stored corpora are read without it"
            )

    def examples(self, site: "Site", usual_corpus: str) -> "list[Example]":
        if self._names_files():
            examples = self._from_files(site)
        else:
            examples = _stored(site, usual_corpus if self.corpus is None else self.corpus)
        if len({each.spam for each in examples}) < 2:
            raise HauberkError("a study needs both ham and spam")
        return examples

    def _from_files(self, site: "Site") -> "list[Example]":
        from training.dataset import examples_from_paths

        left_out: Counter[str] = Counter()
        examples = examples_from_paths(
            site.reader,
            self.paths,
            ham=self.ham,
            spam=self.spam,
            channel=self.channel,
            encoding=self.encoding,
            left_out=left_out,
        )
        note_left_out(left_out)
        return examples

    def _names_files(self) -> bool:
        return bool(self.paths or self.ham or self.spam)

    def names_text(self) -> bool:
        from training.sources.table import has_suffix
        from training.sources.trec import find_index

        labelled = [each for each in map(Path, self.paths) if not find_index(each)]
        of_one_class = [*self.ham, *self.spam]
        if self.channel == "sms":
            return bool(labelled or of_one_class)
        return not all(map(Path.is_dir, labelled)) or any(map(has_suffix, of_one_class))


def _stored(site: "Site", corpus: str) -> "list[Example]":
    from training.corpora import PUBLIC_CORPORA
    from training.dataset import stored_examples

    if examples := stored_examples(site.database, site.reader, [corpus]):
        return examples
    store = f"fetch {corpus}" if corpus in PUBLIC_CORPORA else f"add --name {corpus} PATH"
    raise HauberkError(
        f"no corpus called {corpus!r} is stored: give a PATH, or run `hauberk corpus {store}`"
    )
