"""Reports in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield launched(playwright, program)


def launched(playwright, program):
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return playwright.chromium.launch(executable_path=program, args=FLAGS, chromium_sandbox=not is_root)


def opened(browser, out):
    """The unfolded report, and a growing list of its messages, errors and requests."""
    page, faults, address = browser.new_page(), [], (out / "report.html").as_uri()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach((folded) => { folded.open = true; })")
    return page, faults
