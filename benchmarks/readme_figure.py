"""Photographs the README's figure in the report of studies/svr_gp_paper.yaml. Needs Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1100, "height": 800}, device_scale_factor=1.5)
    page.goto(Path("results/svr_gp_paper/report.html").absolute().as_uri())
    figure = page.locator("figure", has_text="friedman")
    figure.locator(".legendtext").first.wait_for()
    figure.screenshot(path="docs/friedman.png")
