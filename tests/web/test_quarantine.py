import asyncio
import email
import email.policy
import re
import time
from datetime import UTC, datetime, timedelta

import lxml.html
import pytest
from pydantic import ValidationError

from gateway.store.claims import Claims
from gateway.store.hold import Hold, held
from gateway.store.jobs import Jobs
from hauberk.admin import digest
from tests.support.commands import hauberk, hauberk_json
from tests.support.console import BOB, DIGEST, hold, site_on


def digests(database):
    store = Hold(database)
    return [
        email.message_from_bytes(store.body(copy.id), policy=email.policy.default)
        for copy in store.select(held.c.reason == "digest")
    ]


async def link_for(console, database, **fields):
    copy = hold(database, **fields)
    await console.post("/quarantine/digest")
    return copy, re.search(r"<(http:\S+)>", digests(database)[0].get_content())[1]


async def test_a_copy_is_released_once_however_many_ask(console, database):
    ids = [hold(database).id for _ in range(3)]
    answers = await asyncio.gather(
        *(console.post("/quarantine/release", ids=ids) for _ in range(6))
    )
    assert sorted(each for answer in answers for each in answer["done"]) == sorted(ids)
    assert (await console.get("/quarantine"))["total"] == 0
    assert (await console.get("/quarantine", shelf="undelivered"))["total"] == 3


async def test_releasing_and_deleting_teach_only_on_request(console, database):
    plain, good, bad = (hold(database, body=f"lottery {word}") for word in ("one", "two", "six"))
    await console.post("/quarantine/release", ids=[plain.id])
    await console.post("/quarantine/release", ids=[good.id], learn=True)
    result = await console.post("/quarantine/delete", ids=[bad.id, "unknown"], learn=True)
    assert result == {"done": [bad.id], "skipped": ["unknown"], "learned": 1}
    assert [each["spam"] for each in (await console.get("/labels"))["labels"]] == [True, False]
    assert "Deleted" in (await console.get(f"/messages/{bad.history_id}"))["message"]["reply"]
    assert (await console.get("/audit"))[0]["action"] == "deleted and learned held mail"


def test_the_command_line_does_the_same(database, model):
    copy, state = hold(database), database.state
    [[listed]] = hauberk_json("quarantine", "list", "won", state=state)
    assert listed["id"] == copy.id
    hauberk("quarantine", "release", copy.id, state=state)
    again = hauberk("quarantine", "release", copy.id, state=state, succeeds=False)
    assert "dealt with already" in again.stderr


async def test_each_listed_recipient_hears_of_their_own_mail_once(console, database):
    hold(database, "中奖 at http://bad.example/x\r\nBcc: eve@bad.example")
    hold(database, "For Cat", to="cat@example.org")
    hold(database, "For a stranger", to="eve@elsewhere.example")
    assert await console.post("/quarantine/digest") == {"sent": 2}
    assert await console.post("/quarantine/digest") == {"sent": 0}
    [text] = [each.get_content() for each in digests(database) if each["To"] == BOB]
    assert "中奖 at http[:]//bad[.]example/x  Bcc" in text
    assert "For " not in text


@pytest.mark.parametrize(
    "local", ["猫", '"a b,c"', "=?utf-8?q?a=0D=0ABcc:_eve?=", '"a\\"<"', "a..(b"]
)
async def test_an_odd_recipient_gets_an_ordinary_digest(console, database, local):
    hold(database, to=f"{local}@example.org")
    assert await console.post("/quarantine/digest") == {"sent": 1}
    [mail] = digests(database)
    assert "Bcc" not in mail
    assert "/digest/" in mail.get_content()


async def test_opening_a_link_changes_nothing_and_its_button_releases(console, database):
    (copy, link), stranger = await link_for(console, database), console.client()
    assert "You won" in (await stranger.get(link, params={"action": "release"})).text
    await stranger.head(link)
    assert Hold(database).get(copy.id).state == "quarantined"
    await stranger.post(link, data={"action": "release-learn"})
    assert "Already released" in (await stranger.post(link, data={"action": "delete"})).text
    assert Hold(database).get(copy.id).state == "queued"
    assert [each["reporter"] for each in (await console.get("/labels"))["labels"]] == [BOB]


async def test_a_link_is_good_for_one_copy_and_for_a_while(console, database, monkeypatch):
    (copy, link), other = await link_for(console, database), hold(database)
    release = {"data": {"action": "release"}}
    forged = await console.client().post(link.replace(copy.id, other.id), **release)
    later = time.time() + timedelta(7, 60).total_seconds()
    monkeypatch.setattr("itsdangerous.TimestampSigner.get_timestamp", lambda _: int(later))
    expired = await console.client().post(link, **release)
    assert (forged.status_code, expired.status_code) == (403, 403)
    assert (await console.get("/quarantine"))["total"] == 2


def test_digests_go_out_when_due_and_not_before(database):
    site = site_on(database, DIGEST + 'schedule = "0 8 1 1 *"')
    hold(database)
    digest.send_if_due(site)
    assert not digests(database)
    Jobs(database).mark_served("digest", datetime.now(UTC) - timedelta(400))
    digest.send_if_due(site)
    hold(database)
    digest.send_if_due(site)
    assert len(digests(database)) == 1


def test_a_digest_needs_the_consoles_address(database):
    with pytest.raises(ValidationError, match="set url too"):
        site_on(database, '[digest]\nrecipients = ["example.org"]')


async def test_mail_that_failed_shows_its_reply_and_can_be_tried_again(console, database):
    copy, browser = hold(database, state="queued"), await console.browser()
    Claims(database, "").settle((copy.id, "failed", "550 5.2.2 Mailbox full", datetime.now(UTC)))
    for path in ("/quarantine?shelf=undelivered", f"/quarantine/{copy.id}"):
        page = (await browser.get(path)).text
        assert "Mailbox full" in page
        assert "Try again now" in page
    await browser.post("/quarantine", data={**browser.csrf, "action": "release", "ids": copy.id})
    assert Hold(database).get(copy.id).state == "queued"


async def test_an_old_list_cannot_delete_what_was_released_since(console, database):
    browser, copy = await console.browser(), hold(database)

    async def delete_from(html):
        form = dict(lxml.html.fromstring(html).get_element_by_id("chosen").form_values())
        form |= {"ids": copy.id, "action": "delete"}
        return (await browser.post("/quarantine", data=form, follow_redirects=True)).text

    old_list = (await browser.get("/quarantine")).text
    await console.post("/quarantine/release", ids=[copy.id])
    assert "had already been dealt with" in await delete_from(old_list)
    assert Hold(database).get(copy.id).state == "queued"
    await delete_from((await browser.get("/quarantine?shelf=undelivered")).text)
    assert Hold(database).get(copy.id) is None
