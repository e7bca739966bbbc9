import json
import re

import jsonschema
import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.study.file.reader import StudyFile
from surrogate_core.study.file.schema import json_schema
from surrogate_core.study.load import load_study

BOX = "bounds: {a: [0, 1], b: [0, 2]}"
FUNCTION = f'use: "sim:f", {BOX}'
COMMAND = f'command: [./run, "{{a}}", {{b}}], {BOX}'
TABLE = "table: t.csv, inputs: [a], output: y"


@pytest.fixture
def load(write):
    write(
        "import helper\ndef f(x): pass\ndef g(a, c): pass\ndef clip(x): return x.clip(0, 1)",
        "sim.py",
    )
    write("A = 1", "helper.py"), write("#!/bin/sh", "run").chmod(0o755), write("{a} {bb}", "in.txt")
    write("a,y\n" + "".join(f"{n},{n * n}\n" for n in range(10)), "t.csv")

    def load(problem, rest="models: [svr]"):
        text = f"experiments:\n  e:\n    problems:\n      p: {{{problem}}}\n    {rest}\n"
        return load_study(write(text))

    return load


@pytest.mark.parametrize(
    ("problem", "seeds", "train", "test"),
    [(FUNCTION, 1, 20, 0), (COMMAND, 1, 20, 0), (TABLE, 10, 10, 0), ("use: branin", 10, 20, 2000)],
)
def test_costly_problems_default_to_one_seed_and_no_test_points(load, problem, seeds, train, test):
    (fits,) = load(problem).experiments
    subject = fits.problems["p"]
    assert (len(fits.seeds), fits.training_points(subject)) == (seeds, [train])
    assert fits.test_points(subject) == test


@pytest.mark.parametrize(
    ("problem", "rest", "words"),
    [
        ('use: "sim:f"', None, "'bounds' is missing"),
        (FUNCTION.replace(":f", ":g"), None, "f(x), or the inputs by name, f(a, b)"),
        (FUNCTION.replace("[0, 2]", "[2, 0]"), None, "must be below"),
        (f"{FUNCTION}, x0: {{a: 0, c: 1}}", None, "no input 'c'"),
        (f"{FUNCTION}, x0: [0, 3]", None, "b = 3 is outside its bounds"),
        (f"{FUNCTION}, group: a", None, "'group' is for a table, and this is a function"),
        ("table: t.csv, output: y", None, "'inputs' is missing: a table needs it"),
        (TABLE.replace("table", "tabel"), None, "Did you mean 'table'"),
        (f'command: "./run {{a}}", {BOX}', None, "list of arguments"),
        (COMMAND.replace("./run", "run"), None, "write ./run"),
        (COMMAND.replace("./run", "./in.txt"), None, "not executable"),
        (COMMAND.replace("./run", "./nothing"), None, "no program './nothing'"),
        (f"command: [./run], template: in.txt, {BOX}", None, "Did you mean the field 'bb'"),
        (f"{COMMAND}, template: {{../x: in.txt}}", None, "cannot be called '../x'"),
        (TABLE.replace("t.csv", "T.csv"), None, "Did you mean 't.csv'"),
        (TABLE.replace("[a]", "[a [mm]]"), None, "Put text with brackets in quotes"),
        (f"command: [./run, -a={{a}}], {BOX}", None, "Put text with brackets in quotes"),
        (TABLE, "solvers: [cobyqa]", "no values between its rows"),
        (TABLE, "train: 9\n    models: [svr]", "at most 8, not 9"),
        (TABLE, "test: 9\n    models: [svr]", "no test points"),
        (f"{FUNCTION}, constraints: {{simplex: 9}}", "solvers: [cobyqa]", "is empty"),
        (f"{FUNCTION}, constraints: {{simplex: 1}}", None, "constraints suit solvers only"),
        (f"{FUNCTION}, constraints: {{simplex: 1}}", "solvers: [nelder_mead]", "cannot keep to"),
        (
            f'{FUNCTION}, constraints: {{projection: "sim:clip"}}',
            "solvers: [cobyqa]",
            "cannot keep",
        ),
        ("use: constrained", "solvers: [bobyqa]", "'bobyqa' cannot keep to the constraints"),
        (FUNCTION, "noise: {failure_region: 0.5}\n    solvers: [cobyqa]", "not known for 'p'"),
    ],
)
def test_mistakes_are_named(load, problem, rest, words):
    with pytest.raises(InputError, match=rf"study\.yaml, line \d.*{re.escape(words)}"):
        load(problem, *filter(None, [rest]))


def test_a_label_can_name_the_function(load, write):
    study = f'experiments:\n  e:\n    problems: {{"sim:f": {{{BOX}}}}}\n    models: [svr]'
    assert load_study(write(study)).simulators[0].function == "sim:f"


def test_a_simulator_s_key_follows_its_files_and_nothing_else(load, write):
    def keys(extra=""):
        command = f"{COMMAND}, template: in.txt, depends: t.csv"
        return [load(each + extra).simulators[0].key for each in (FUNCTION, command)]

    before = keys()
    write("A = 1  # a comment", "helper.py")
    assert keys(", cores: 4, timeout: 9, x0: [0, 0], output: lift") == before
    for name, changed in (("helper.py", 0), ("run", 1), ("in.txt", 1), ("t.csv", 1)):
        write("A = 2", name)
        after = keys()
        assert [old != new for old, new in zip(before, after, strict=True)] == [
            not changed,
            changed,
        ]
        before = after


def test_an_installed_function_s_key_follows_its_own_package(load, write, monkeypatch):
    library = write("", "site-packages/units.py")
    monkeypatch.syspath_prepend(library.parent)
    write("import units\nfrom .core import A\ndef f(x): pass", "site-packages/rig/__init__.py")

    def key(name, text):
        write(text, f"site-packages/{name}")
        return load(f'use: "rig:f", {BOX}').simulators[0].key

    assert key("rig/core.py", "A = 1") == key("units.py", "B = 1") != key("rig/core.py", "A = 2")


def test_the_published_schema_is_current_and_fits_every_shipped_study(root):
    schema = json.loads((root / "docs" / "study.schema.json").read_text())
    assert schema == json_schema(), "run: make docs"
    paths = [*root.glob("studies/**/*.yaml"), *root.glob("tests/*/study.yaml")]
    for path in (*paths, root / "surrogate_core/study/starter.yaml"):
        jsonschema.validate(StudyFile(path).data, schema)
    for wrong in (
        {"problems": ["branin"], "trian": 5},
        {"problems": ["branin"], "design": "lsh"},
        {"problems": ["branin"], "noise": {"failures": 2}},
        {"problems": {"p": {"table": "t.csv", "inputs": "a", "output": "y", "cores": 2}}},
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"experiments": {"e": wrong}}, schema)
