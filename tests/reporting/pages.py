"""Opening pages in Chromium."""

import shutil
from contextlib import contextmanager

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = 60_000


@contextmanager
def browser_page():
    """A window of 1440x900 in a browser that has never been used."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        yield page


def lay_out_all(page):
    """Make the report's parts that are far from the window as they are when one scrolls to them."""
    page.add_style_tag(content="section { content-visibility: visible !important; }")


def show(page, path):
    """Open a file, and wait until its script has drawn the lists and the timelines."""
    page.goto(path.resolve().as_uri())
    page.wait_for_selector("body[data-ready]")
