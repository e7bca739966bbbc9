"""Each page's examples, in order, as a reader in a clone would run them."""

import re
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    blocks = BLOCK.findall(page.read_text())
    return [each for each in blocks if each[0] != "console" and each[1] != " skip"]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, lab):
    shutil.copytree(ROOT / "studies", lab.folder / "studies")
    for language, note, code in examples(page):
        if "--try" in code and not shutil.which("ngspice"):
            continue
        if title := re.search(r'title="(.+)"', note):
            (lab.folder / title[1]).write_text(code)
        else:
            lab.run(*{"sh": ("bash", "-e"), "python": (sys.executable,)}[language], "-c", code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
