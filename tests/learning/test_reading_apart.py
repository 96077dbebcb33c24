import os

import pytest

from gateway import reading_apart
from gateway.learning import Lesson, learn_many
from gateway.message import LimitExceeded, Limits, Reader
from gateway.reading_apart import read_apart
from gateway.store.labels import Labels
from tests.support.mime import attachment, endless_pdf, pdf
from tests.support.models import activate

INVOICE = attachment(pdf("Your invoice is overdue"), "application/pdf", "invoice.pdf")


class Fatal(Reader):
    """Ends the process that receives it, as a crash in a decoder would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_heavy_message_reads_the_same_and_keeps_its_limits():
    assert Reader().read_if_light(INVOICE) is None
    assert read_apart(Reader(), INVOICE) == Reader().read(INVOICE)
    with pytest.raises(LimitExceeded, match="header size limit"):
        read_apart(Reader(Limits(header_size=10)), INVOICE)


def test_a_pdf_that_hangs_the_reader_is_skipped_and_the_rest_are_learned(database, monkeypatch):
    activate(database)
    read = reading_apart._process.read

    def impatient_with_the_endless(reader, raw, channel):
        monkeypatch.setattr(reading_apart, "SECONDS", 0 if raw == endless else 60)
        return read(reader, raw, channel)

    monkeypatch.setattr(reading_apart._process, "read", impatient_with_the_endless)
    endless = attachment(endless_pdf(), "application/pdf", "endless.pdf")
    lessons = [Lesson(raw, "mail", True) for raw in (endless, INVOICE)]
    learned = learn_many(database, Reader(), lessons, batch="junk", via="api")
    assert learned.skipped["past_limit"] == 1
    assert [raw for _, raw in Labels(database).standing()] == [INVOICE]


def test_a_crash_costs_only_the_message_that_caused_it():
    with pytest.raises(LimitExceeded, match="crashed"):
        read_apart(Fatal(), INVOICE)
    assert "overdue" in read_apart(Reader(), INVOICE).text


def test_a_process_that_ended_between_messages_costs_none():
    read_apart(Reader(), INVOICE)
    reading_apart._process._child.kill()
    assert "overdue" in read_apart(Reader(), INVOICE).text
