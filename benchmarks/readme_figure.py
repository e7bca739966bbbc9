"""Photographs the README's picture in the report of `make demo`. Needs Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1130, "height": 1200}, device_scale_factor=1.25)
    page.goto(Path("results/quickstart/report.html").absolute().as_uri())
    page.wait_for_function("unfolded().length === 0")
    ranks = page.locator("figure").first.bounding_box()
    area = {"x": 0, "y": 0, "width": 1130, "height": ranks["y"] + ranks["height"] + 10}
    page.screenshot(path="docs/report.png", clip=area)
