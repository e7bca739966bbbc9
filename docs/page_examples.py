"""The examples in the manual's pages, as the tests run them."""

import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

BLOCK = re.compile(r"^```(\w+)(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ONLY_SHOWN = ("console", "text", "pycon")  # the last are run from the docstrings that hold them
PROGRAMS = {"sh": ("bash", "-e"), "python": (sys.executable,)}


def examples(page: Path) -> list[tuple[str, str, str]]:
    """Return the language, the note and the code of each block that is to run."""
    blocks = BLOCK.findall(page.read_text())
    return [each for each in blocks if each[0] not in ONLY_SHOWN and each[1] != " skip"]


def run_examples(page: Path, folder: Path, run: Callable[..., str]) -> str:
    """Run a page's examples in a folder that is like a clone, and return all that they print."""
    shutil.copytree(Path(__file__).parents[1] / "studies", folder / "studies")
    printed = ""
    for language, note, code in examples(page):
        if "--try" in code and not shutil.which("ngspice"):
            continue
        if title := re.search(r'title="(.+)"', note):
            (folder / title[1]).write_text(code)
        else:
            printed += run(*PROGRAMS[language], "-c", code)
    return printed
