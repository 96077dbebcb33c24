"""The cases that the reader is held to are true of a real browser."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.hiding import HIDDEN, SHOWN, styled


def is_legible(page, markup):
    """Whether another word in place of "salt" makes a difference that the eye could catch."""
    shots = []
    for word in ("salt", "tlas"):
        page.set_content(f"<!doctype html><div>offer</div>{markup.replace('salt', word)}")
        shots.append(np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L"), int))
    return (abs(shots[0] - shots[1]) > 40).sum() > 20


@pytest.mark.acceptance
@pytest.mark.needs("chromium")
def test_chromium_hides_and_shows_the_same_text():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        page = browser.new_page(
            java_script_enabled=False, offline=True, viewport={"width": 800, "height": 300}
        )
        # Chromium draws a relative size at 6 px or more, which we still count as hidden.
        assert [markup for markup in HIDDEN if is_legible(page, markup)] == [
            styled("font-size:.1em")
        ]
        assert [markup for markup in SHOWN if not is_legible(page, markup)] == []
