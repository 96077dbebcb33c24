from dataclasses import replace
from functools import cache

import pytest

from gateway.learning import Lesson, learn_many
from gateway.scoring.starter import load_starter
from hardening import record as recording
from hardening.settings import HardeningSettings
from tests.support.hardening import READER, first_run, site_labels


@cache
def charts():
    return recording.draw(recording.details(first_run(), "", HardeningSettings()), [])


@pytest.fixture
def record(database, monkeypatch):
    """Stores the invented site's labels, and returns a function that records its first run."""
    lessons = [Lesson(each.raw, "mail", each.spam) for each in site_labels()]
    learn_many(database, READER, lessons, batch="first", via="corpus")

    def record(*, unattended=False, draw=False, changes=None, **settings):
        finding, starter = replace(first_run(), **changes or {}), load_starter()
        with monkeypatch.context() as patch:
            if not draw:  # Drawing takes most of the time.
                drawn = charts()
                patch.setattr(recording, "draw", lambda *_: drawn)
            settings = HardeningSettings(**settings)
            return recording.record(
                database, finding, starter, starter, settings, unattended=unattended
            )

    return record
