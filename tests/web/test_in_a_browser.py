"""A real `hauberk serve`, used through headless Chromium."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from gateway.store.models import Registry
from gateway.store.tokens import Tokens
from tests.support.console import BOB
from tests.support.gateway import GTUBE, Gateway, mail
from tests.support.hardening import invented_pairs
from tests.support.next_hop import NextHop
from tests.support.waiting import wait_for

pytestmark = pytest.mark.needs("chromium")

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CONFIG = """
[policy]
quarantine_at = 10
[hardening]
schedule = "off"
loop = { rounds = 1, messages = 40, queries = 60 }
gate = { attacked_messages = 15 }
"""
PATIENCE_MS = 300_000
PAGES = "/ /messages /quarantine /labels /labels/sources /labels/upload /hardening /models /access"


@contextmanager
def signed_in(gateway, token):
    """A page. In the end it must have had no script error and asked for nothing from outside."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page, faults = browser.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on("request", lambda r: r.url.startswith(gateway.url) or faults.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(gateway.url)
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        page.wait_for_url(f"{gateway.url}/")
        yield page
        browser.close()
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def upload(page, kind, messages):
    follow(page, "Labels")
    follow(page, "Upload")
    mbox = b"".join(b"From - Sat Jan  2 08:00:00 2027\n" + raw + b"\n" for raw in messages)
    page.get_by_label("Files").set_input_files(
        {"name": "mbox", "mimeType": "application/mbox", "buffer": mbox}
    )
    page.get_by_label(kind, exact=True).check()
    press(page, "Learn")
    page.get_by_role("status").filter(has_text="Learned").wait_for()


def test_an_admin_signs_in_hardens_reads_the_report_rolls_back_and_releases(
    tmp_path, database, capfd
):
    registry, pairs = Registry(database), invented_pairs(300)
    starter = registry.active_name()
    with NextHop() as hop, Gateway(tmp_path, upstream=hop.address, config=CONFIG) as gateway:
        token = re.search(r"hbk_\w+", capfd.readouterr().out)[0]
        gateway.send(mail(GTUBE, "=?utf-8?b?5Lit5aWW?="))
        with signed_in(gateway, token) as page:
            page.get_by_text("Getting started").wait_for()
            upload(page, "Spam", [raw for raw, spam in pairs if spam])
            upload(page, "Good mail", [raw for raw, spam in pairs if not spam])

            follow(page, "Hardening")
            press(page, "Harden now")
            moving = re.compile(r"^0\.(0[5-9]|[1-9])")
            expect(page.locator("progress")).to_have_attribute("value", moving, timeout=PATIENCE_MS)
            page.get_by_role("heading", name="Last run").wait_for()
            assert "Open the report" in page.inner_text("main")
            follow(page, "Open the report")
            assert page.frame_locator("iframe").locator("h1").inner_text() == "Promoted"
            assert registry.active_name() != starter

            press(page, "Roll back")
            assert f"{starter} is active again" in page.get_by_role("status").inner_text()
            assert registry.active_name() == starter

            follow(page, "Quarantine")
            assert not hop.arrivals
            page.get_by_role("row", name="中奖").get_by_role("checkbox").check()
            press(page, "Release")
            page.get_by_text("The quarantine is empty").wait_for()
            [arrival] = hop.wait()
            assert (arrival.recipients, arrival.body.strip()) == ([BOB], GTUBE)
            assert arrival.header("X-Spam-Flag") is None
        assert token not in str(gateway.log)


def test_hostile_mail_runs_nothing_fits_a_phone_and_can_be_attacked(tmp_path, database, model):
    _, token = Tokens(database).create("me", "admin")
    with NextHop() as hop, Gateway(tmp_path, upstream=hop.address, config=CONFIG) as gateway:
        # Its addresses are the gateway's own, so even a failure here reaches nothing else.
        markup = f"<script>throw 1</script><img src={gateway.url}/beacon>"
        body = f"{markup} jackpot {'中' * 300}".encode()
        gateway.send(b"Content-Type: text/html; charset=utf-8\r\n" + mail(body, markup + "w" * 200))
        wait_for(lambda: gateway.events("message"))
        with signed_in(gateway, token) as page:
            requested = []
            page.on("request", lambda request: requested.append(request.url))
            page.set_viewport_size({"width": 360, "height": 700})
            page.goto(f"{gateway.url}/quarantine")
            held = page.locator("td.main a").get_attribute("href")
            for path in (*PAGES.split(), held):
                page.goto(gateway.url + path)
                assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            assert page.locator("h1").inner_text().startswith(markup)
            assert not any("beacon" in url for url in requested)

            follow(page, "Try a message")
            page.get_by_label("Message").fill("You have won the lottery today, so write back")
            press(page, "Judge it")
            assert page.locator("mark.spam").inner_text() == "lottery"
            page.locator(".bout", has_text="Got through").first.click()
            assert page.locator(".bout[open] mark.edit").first.is_visible()
