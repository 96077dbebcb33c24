"""A BeautifulSoup tree builder that builds no tree, but hands the markup to a recorder."""

import threading
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup
from bs4.builder._lxml import LXMLTreeBuilder
from lxml import etree

from gateway.message.html.recorder import Record, Recorder
from gateway.message.html.sheet import Sheet
from gateway.message.limits import Limits

# libxml2 reports no more errors than this.
_MOST_ERRORS = 100
# A parser keeps its largest buffers, so it is replaced once it has read this much.
_CHARACTERS_PER_PARSER = 1_000_000
_idle = threading.local()


class _RecordingBuilder(LXMLTreeBuilder):
    """It keeps its parser: a new one is slow to set up, and only the collector can free it."""

    def __init__(self) -> None:
        super().__init__()
        self.characters = 0
        self.recorder = Recorder()
        self.parser = etree.HTMLParser(target=self.recorder, encoding="utf-8", huge_tree=True)

    def prepare_markup(self, markup: Any, *_: Any, **__: Any) -> Iterator[Any]:
        yield markup.encode(), "utf-8", None, False

    def parser_for(self, encoding: str | None) -> Any:
        return self.parser


def record_of(markup: str, limits: Limits, sheet: Sheet, may_quote: bool = False) -> Record:
    # One that raised in mid-document is not put back.
    builder = vars(_idle).pop("builder", None) or _RecordingBuilder()
    found: Record = builder.recorder.begin(limits, sheet, may_quote)
    # The line end keeps BeautifulSoup from warning that short text looks like a file name.
    BeautifulSoup(markup + "\n", builder=builder)
    errors = [error.type for error in builder.parser.feed_error_log]
    if len(errors) >= _MOST_ERRORS or etree.ErrorTypes.ERR_TAG_NAME_MISMATCH in errors:
        found.misnested = True
    builder.characters += len(markup)
    if builder.characters < _CHARACTERS_PER_PARSER:
        _idle.builder = builder
    return found
