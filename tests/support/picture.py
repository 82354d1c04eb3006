"""Runs the README's study, and photographs its report's first screen beside one of its plots: `make picture`."""

import shutil
import tempfile
from pathlib import Path

from chromium import launched, opened
from pages import README, ROOT, blocks
from playwright.sync_api import sync_playwright
from prespec.runtime import run

SIDE_BY_SIDE = """
    nav, footer, main > :not(#calibration-curves), #calibration-curves > :not(figure), figcaption { display: none; }
    body { display: grid; grid-template-columns: 2fr 1fr; gap: 2rem; align-items: center; max-width: none; }
    figure { margin: 0; }
    img.chart { width: 100%; }
"""

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    study, out = Path(folder, "mortality.study"), Path(folder, "results")
    study.write_text(next(text for language, text in blocks(README) if language == "r"), "utf-8")
    run(study, out=out)
    page, _ = opened(launched(playwright, shutil.which("chromium")), out)
    page.add_style_tag(content=SIDE_BY_SIDE)
    page.locator("body").screenshot(path=ROOT / "docs" / "report.png")
