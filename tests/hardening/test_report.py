import json
import shutil
from dataclasses import replace
from email import message_from_bytes, policy

import pytest
from bs4 import BeautifulSoup

from gateway.message import Message, View
from gateway.store.labels import Labels
from hardening import promotion
from hardening.audit import Audit
from hardening.gate.rules import Reason
from hardening.report.files import as_html, write_files
from tests.support.gateway import Gateway
from tests.support.hardening import first_run, site_labels
from tests.support.next_hop import NextHop

HOSTILE = '<img src=x onerror=f()><a href="http://evil.example">免\u200b费\u202e</a>{{7*7}}\ud800'


def hostile_changes():
    """The first run, with hostile text wherever a message, a user or a batch is quoted."""
    message = Message("mail", (View(HOSTILE),))
    example = replace(site_labels()[0], message=message, source=HOSTILE, reporter=HOSTILE)
    attempt = first_run().attempt
    outcomes = {
        name: {
            row: replace(
                outcome,
                text=HOSTILE,
                note=HOSTILE,
                edits=tuple(
                    replace(e, start=0, end=9, before='"><img>') for e in outcome.edits[:1]
                ),
            )
            for row, outcome in by_row.items()
        }
        for name, by_row in attempt.ruling.candidate.outcomes.items()
    }
    ruling = replace(attempt.ruling, candidate=replace(attempt.ruling.candidate, outcomes=outcomes))
    return {"audit": Audit([(example, 20.0)], ()), "attempt": replace(attempt, ruling=ruling)}


def test_the_page_opens_with_the_decision_and_has_every_part(database, record):
    record(changes={"passed": False})
    report = record(draw=True)
    path = write_files(database, report.id)
    page = BeautifulSoup(path.read_text(), "lxml")
    assert page.h1.text == "Promoted"
    assert page.select_one(".lead").text.endswith(f"{report.incumbent}. {report.reasons[0]}")
    assert [each.h3.text for each in page("figure") if each.svg] == [
        "Evasion against edit budget",
        "JSMA by theta and gamma",
        "Progress by round",
        "Trend across runs",
    ]
    assert page.select("blockquote mark")
    assert "unseen in training" in page.text or "Not run" in page.text

    data = json.loads(path.with_suffix(".json").read_text())
    assert [run["decision"] for run in data["trend"]] == ["promoted", "refused"]
    bugged = next(each for each in data["attacks"] if each["name"] == "textbugger")["after"]
    outcomes = first_run().attempt.ruling.candidate.outcomes["textbugger"].values()
    assert bugged["count"] == sum(each.score_before >= 5 > each.score_after for each in outcomes)
    assert bugged["interval"][0] <= bugged["rate"] <= bugged["interval"][1]


def test_message_text_stays_text_with_its_invisible_characters_named(database, record):
    path = write_files(database, record(changes=hostile_changes()).id)
    page = BeautifulSoup(path.read_text(), "lxml")
    assert not page(["img", "a", "script", "link", "iframe"])
    assert 'http[://]evil.example">免U+200B费U+202E</a>{{7*7}}U+D800' in page.text
    assert "://evil" not in page.text


@pytest.mark.needs("chromium")
@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_a_browser_and_loads_nothing(database, record, width):
    from playwright.sync_api import sync_playwright

    address = write_files(database, record(changes=hostile_changes()).id).as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("svg").first.bounding_box()["width"] > 250
    assert (requests, complaints) == ([address], [])


def test_a_run_that_was_refused_before_training_has_a_report_too(database, record):
    reasons = [Reason("too-little-data", "There is too little data to judge.")]
    report = record(draw=True, changes={"passed": False, "attempt": None, "reasons": reasons})
    lead = BeautifulSoup(as_html(database, report.id), "lxml").select_one(".lead").text
    assert lead.startswith("No candidate was trained")
    assert lead.endswith(reasons[0].text)


def test_an_erased_label_leaves_the_reports(database, record):
    path = write_files(database, record(changes=hostile_changes()).id)
    assert "U+202E</span>&lt;/a&gt;" in path.read_text()
    Labels(database).undo_batch("first")
    promotion.settle(database)
    excerpts = json.loads(path.with_suffix(".json").read_text())["excerpts"]
    assert {each["label_id"] for found in excerpts.values() for each in found} <= {None}
    assert "Label 1 in" not in path.read_text()


def test_the_summary_reaches_the_admin_through_the_next_hop(tmp_path, record):
    report = record(summary_to=["admin@example.org"])
    with NextHop() as hop, Gateway(tmp_path, upstream=hop.address):
        [arrival] = hop.wait()
    assert (arrival.sender, arrival.recipients) == ("", ["admin@example.org"])
    mail = message_from_bytes(arrival.content, policy=policy.default)
    assert mail["Subject"].endswith("promoted")
    assert report.reasons[0] in mail.get_content()
