from dataclasses import replace

import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.study.load import load_study
from surrogate_core.study.planning.plan import make_plan

STUDY = """\
seeds: 3
experiments:
  fits:
    problems:
      - friedman
      - branin
    design: sobol
    train: 12
    models:
      kriging:
      svr:
        params: {C: 1e8, epsilon: 1e-4}
        sweep:
          width: {from: 0.2, to: 1, step: 0.2}
  runs:
    problems: [more_wild]
    noise: {relative: 0.01}
    budget: {gradients: 10}
    solvers:
      - cobyqa
      - svr_trust_region: {params: {model: linear}}
"""
RANGE = "{from: 0.2, to: 1, step: 0.2}"


def test_the_study_is_expanded(write):
    study = load_study(write(STUDY))
    fits, runs = study.experiments
    assert fits.methods["svr"].params == {"C": 100_000_000.0, "epsilon": 0.0001}
    assert list(fits.methods["svr"].sweep["width"]) == [0.2, 0.4, 0.6, 0.8, 1.0]
    assert (list(fits.seeds), fits.test_points(fits.problems["branin"])) == ([0, 1, 2], 2000)
    assert runs.calls(runs.problems["mw07_rosenbrock"]) == 30
    assert [part.trial_count for part in make_plan(study).experiments] == [2 * 3 * 6, 53 * 3 * 2]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("[1e8, 1E-3, .5e3, 1.e2, +2e+1, 1_000]", (1e8, 1e-3, 500.0, 100.0, 20.0, 1000)),
        ("{from: 1, to: 8, step: 3}", (1, 4, 7)),
        ("{from: 0.3, to: 0.1, step: -0.1}", (0.3, 0.2, 0.1)),
        ("[auto, 2]", ("auto", 2)),
    ],
)
def test_swept_values_are_exact_and_keep_their_type(write, text, values):
    swept = load_study(write(STUDY.replace(RANGE, text))).experiments[0].methods["svr"].sweep
    assert repr(tuple(swept["width"])) == repr(values)


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("[8, 1e2]", [8, 100]),
        ("{per_input: 3}", [15]),
        ("{per_input: [3, 4]}", [15, 20]),
        ("[{per_input: 3}, {per_input: 4}]", [15, 20]),
    ],
)
def test_training_sizes(write, text, points):
    fits = load_study(write(STUDY.replace("train: 12", f"train: {text}"))).experiments[0]
    assert fits.training_points(fits.problems["friedman"]) == points


@pytest.mark.parametrize(
    "saved",
    [
        STUDY.replace("\n", "\r\n").encode("utf-8-sig"),
        STUDY.replace("\n", "  \n\n").encode(),
        STUDY.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        f"---\n# Maß\n{STUDY}...\n".encode(),
        STUDY.replace("{C: 1e8,", "{<<: {C: 1e8, epsilon: 5},").encode(),
    ],
    ids=["windows", "blank lines", "pasted", "document markers", "merge"],
)
def test_files_as_people_save_them_mean_the_same(write, saved):
    clean, path = load_study(write(STUDY)), write("", "saved.yaml")
    path.write_bytes(saved)
    for read, meant in zip(load_study(path).experiments, clean.experiments, strict=True):
        assert repr(read.problems) == repr(meant.problems)  # they compare by identity
        assert replace(read, problems={}) == replace(meant, problems={})


@pytest.mark.parametrize(
    ("right", "wrong", "line", "words"),
    [
        ("seeds:", "seed:", 1, "Did you mean 'seeds'?"),
        ("seeds: 3", "seeds: 0", 1, "whole number from 1"),
        ("seeds: 3", "seeds: true", 1, "whole number"),
        ("seeds: 3", "seeds: [1, 1]", 1, "twice"),
        ("seeds: 3", "seeds: 1e12", 1, "to 1,000,000"),
        ("seeds: 3", "seeds: 1e6", 2, "the limit is 10,000,000"),
        ("seeds: 3", "memory: 4", 1, "with its unit, such as 4GB"),
        ("seeds: 3", "memory: 4 gallons", 1, "with its unit, such as 4GB"),
        ("seeds: 3", "timeout: 0", 1, "greater than 0"),
        ("seeds: 3", "seeds: !!python/name:os.system", 1, "not supported"),
        ("- branin", "- brannin", 6, "Did you mean 'branin'?"),
        ("- branin", "- friedman", 6, "Duplicate label"),
        ("- branin", "- more_wild", 6, "lacks finite bounds"),
        ("sobol", "Sobel", 7, "Did you mean 'sobol'?"),
        ("train: 12", "trian: 12", 8, "Did you mean 'train'?"),
        ("train: 12", "design: lhs", 8, "Duplicate key 'design': it is already on line 7"),
        ("train: 12", "train: {per_inputs: 3}", 8, "Did you mean 'per_input'?"),
        ("train: 12", "train: [4, {per_input: 3}]", 8, "not both"),
        ("train: 12", "budget: 12", 8, "only to an experiment with solvers"),
        ("    train", "\ttrain", 8, "Use spaces, not tabs"),
        ("kriging:", "krigging:", 10, "Did you mean 'kriging'?"),
        ("kriging:", "cobyqa:", 10, "not a model"),
        ("kriging:", "a/b: {use: kriging}", 10, "slash"),
        ("kriging:", "summary: {use: kriging}", 10, "Choose another label"),
        ("kriging:", "'..': {use: kriging}", 10, "Choose another label"),
        ("kriging:", "kriging: {noise: 0}", 10, "Choose from: use, params, sweep"),
        ("kriging:", "kriging: {sweep: {}}", 10, "sweep is empty"),
        ("kriging:", "k: {use: 'sklearn.ensemle:X'}", 10, "Did you mean 'ensemble'?"),
        ("kriging:", "k: {use: 'sklearn.svm:NuSRV'}", 10, "Did you mean 'NuSV"),
        ("kriging:", "k: {use: 'sklearn.svm:SVR', params: {gama: 1}}", 10, "Did you mean 'gamma'?"),
        ("kriging:", "k: {use: 'sklearn.svm:SVR', params: {shrinking: no}}", 10, "true or false"),
        ("kriging:", "k: {use: 'sklearn.pipeline:Pipeline'}", 10, "needs the setting 'steps'"),
        ("kriging:", "k: {use: 'fractions:Fraction'}", 10, "not a scikit-learn regressor"),
        ("kriging:", "k: {use: 'mine.py:Model'}", 10, "'mine:Model'"),
        ("params: {C", "param: {C", 12, "Did you mean 'params'?"),
        ("C: 1e8", "c: 1e8", 12, "Did you mean 'C'?"),
        ("C: 1e8", "C: '1e8'", 12, "C must be a number"),
        ("C: 1e8", "C: 1, C: 2", 12, "Duplicate key 'C'"),
        ("C: 1e8", "kernel: gausian", 12, "Did you mean 'gaussian'?"),
        ("C: 1e8", "width: 1", 14, "both params and sweep"),
        ("width:", "widht:", 14, "Did you mean 'width'?"),
        (RANGE, "[]", 14, "sweep is empty"),
        (RANGE, "", 14, "sweep is empty"),
        (RANGE, "0.5", 14, "under params"),
        (RANGE, "[1, 1.0]", 14, "twice"),
        (RANGE, "[1, -1]", 14, "above 0"),
        ("to: 1,", "to: 0.1,", 14, "sweep is empty"),
        ("step: 0.2", "step: 0", 14, "cannot be 0"),
        ("step: 0.2", "step: 1e-12", 14, "at most"),
        ("step: 0.2", "stepp: 0.2", 14, "Did you mean 'step'?"),
        ("[more_wild]", "[more_wild, mw15_bard]", 16, "twice"),
        ("[more_wild]", "[]", 16, "empty"),
        ("relative: 0.01", "relativ: 0.01", 17, "Did you mean 'relative'?"),
        ("relative: 0.01", "relative: 1%", 17, "must be a number"),
        ("relative: 0.01", "failures: 5", 17, "less than or equal to 1"),
        ("- cobyqa", "- cobyqua", 20, "Did you mean 'cobyqa'?"),
        ("- cobyqa", "- cobyqa: {params: {raduis: 1}}", 20, "Did you mean 'radius'?"),
        ("model: linear", "modle: linear", 21, "Did you mean 'model'?"),
        ("model: linear", "maxfev: 5", 21, "budget"),
    ],
)
def test_a_mistake_names_its_file_line_and_cause(write, right, wrong, line, words):
    with pytest.raises(InputError) as error:
        load_study(write(STUDY.replace(right, wrong, 1)))
    assert f"study.yaml, line {line}: " in str(error.value)
    assert words in str(error.value)


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(25)
)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"# nothing\n", "empty"),
        (b"- a list\n", "Expected 'key: value' pairs"),
        (b"seeds: 3\n", "'experiments' is missing"),
        (b"seeds: 3\n# Ma\xdf\n", "line 2: This is not UTF-8"),
        (STUDY.encode("utf-16-le"), "line 1: This holds the control character"),
        (b"a: &a [*a]\n", "nested at most"),
        (b"[" * 5000, "deep"),
        (BOMB.encode(), "at most 200,000 values"),
        (b"#" * 1_000_001, "at most 1,000,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_study_is_refused(write, content, words):
    path = write("")
    path.write_bytes(content)
    with pytest.raises(InputError, match=words):
        load_study(path)


@pytest.mark.parametrize(
    ("module", "code", "words"),
    [
        ("mine", "x = 1\n1 / 0", r"ZeroDivisionError: division by zero \(.*mine.py, line 2\)"),
        ("mine", "def solve(:", r"SyntaxError.*mine.py, line 1"),
        ("mine", "import not_installed", "No module named 'not_installed'"),
        ("mine", "def solve(fun, x0): pass", r"must accept \(fun, x0, \*\*options\)"),
        ("mine", "def solve(fun, x0, step=1, **ignored): pass", "Did you mean 'step'"),
        ("random", "def solve(fun, x0, **options): pass", "Rename .*random.py"),
    ],
)
def test_a_broken_plug_in_is_explained(write, module, code, words):
    write(code, f"{module}.py")
    entry = f"- x: {{use: '{module}:solve', params: {{stepp: 1}}}}"
    with pytest.raises(InputError, match=f"line 20: .*{words}"):
        load_study(write(STUDY.replace("- cobyqa", entry)))


def test_a_solver_that_reads_its_options_may_take_any_setting(write):
    write("def solve(fun, x0, **options): return options['anything']", "mine.py")
    entry = "- x: {use: 'mine:solve', params: {anything: 1}}"
    runs = load_study(write(STUDY.replace("- cobyqa", entry))).experiments[1]
    assert runs.methods["x"].params == {"anything": 1}


def test_the_shipped_studies_are_valid(root):
    plans = {path.stem: make_plan(load_study(path)) for path in root.glob("studies/*.yaml")}
    counts = {
        name: sum(part.trial_count for part in plan.experiments) for name, plan in plans.items()
    }
    assert counts["svr_gp_paper"] == 2700 + 60
    assert counts["trust_region_paper"] == 53 * 4
    assert "quickstart" in counts


@pytest.mark.parametrize(
    ("text", "size"), [("4GB", 4e9), ("4 gb", 4e9), ("1.5G", 1.5e9), ("512 MiB", 2**29)]
)
def test_memory_is_read_with_its_unit(write, text, size):
    assert load_study(write(f"memory: {text}\n{STUDY}")).memory == size


def test_a_file_under_depends_must_exist(write):
    study = "experiments:\n  a:\n    problems: [branin]\n    models:\n      svr: {depends: a.h5}"
    with pytest.raises(InputError, match=r"line 5.*There is no file 'a.h5'"):
        load_study(write(study))


def test_a_study_far_past_the_limit_is_refused_before_anything_is_expanded_or_imported(write):
    sweep = "{use: 'missing:Model', sweep: {a: {from: 0.5, to: 999999, step: 1}}}"
    methods = ", ".join(f"m{number}: {sweep}" for number in range(1000))
    study = f"seeds: 1e6\nexperiments: {{a: {{problems: [branin], models: {{{methods}}}}}}}"
    with pytest.raises(InputError, match="999,999,000,000,000 trials"):
        load_study(write(study))
