"""Opening the report's pages in Chromium."""

import shutil
from contextlib import contextmanager

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def show(page, path):
    """Open a file, and wait until its script has drawn the lists and the timelines."""
    page.goto(path.resolve().as_uri())
    page.wait_for_selector("body[data-ready]")
