"""The manual: its examples run as a reader in a clone would run them, and its links work."""

import doctest
import re
import shutil
from pathlib import Path

import make_api
import pytest
from page_examples import examples, run_examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if examples(page)]
WITH_EXAMPLES.remove(ROOT / "docs" / "using-a-model.md")  # test_ignition.py runs and checks these


def docstring_examples():
    for name, item in make_api.exported().items():
        members = {f"{name}.{own}": each for own, each in make_api.members(item).items()}
        for label, each in ({name: item} | members).items():
            if ">>>" in (text := make_api.docstring(each)):
                yield pytest.param(text, id=label, marks=[pytest.mark.slow] * ("results/" in text))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, lab):
    run_examples(page, lab.folder, lab.run)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_api_reference_is_current():
    assert make_api.PAGE.read_text(encoding="utf-8") == make_api.page(), "run: make docs"


def test_every_exported_name_has_an_example():
    exported = make_api.exported()
    assert not [name for name, item in exported.items() if ">>>" not in make_api.docstring(item)]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return shutil.copytree(ROOT / "studies", tmp_path_factory.mktemp("clone") / "studies").parent


@pytest.mark.parametrize("text", list(docstring_examples()))
def test_a_public_docstring_s_example_runs(text, clone, surrogate, monkeypatch):
    """An example that opens results/NAME gets the results of the shipped study of that name."""
    monkeypatch.chdir(clone)
    for name in set(re.findall(r'"results/(\w+)', text)):
        if not (clone / "results" / name).exists():
            surrogate("run", next(clone.glob(f"studies/**/{name}.yaml")), cwd=clone)
    example = doctest.DocTestParser().get_doctest(text, make_api.exported(), "example", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example).failed
