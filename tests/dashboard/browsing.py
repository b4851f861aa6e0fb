"""Headless Chromium, kept off the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "chromium is not on PATH; install it"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])
        yield browser
        browser.close()


def drawn(page):
    """Scrolls to each figure, and waits until it is drawn. Returns how many there are."""
    figures = page.locator(".figure").all()
    for figure in figures:
        figure.scroll_into_view_if_needed()
        figure.locator(".cartesianlayer .subplot").first.wait_for(state="attached")
    return len(figures)
