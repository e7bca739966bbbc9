"""Tables as a study's keys, its notices and `surrogate predict` meet them."""

import re
from types import SimpleNamespace

import pytest

from surrogate_core.cli.predictions import filled_table
from surrogate_core.cli.terminal import notices
from surrogate_core.core.errors import InputError
from surrogate_core.core.space import Space
from surrogate_core.study.load import load_study

RESULTS = [0.5, 0.6, 0.7, 0.8, 0.75, 0.65]


@pytest.fixture
def study(tmp_path):
    def study(outputs, **experiments):
        for name, values in outputs.items():
            rows = (f"{row - 1},{value}\n" for row, value in enumerate(values))
            (tmp_path / name).write_text("x,y\n" + "".join(rows))
        lines = (
            f"  {name}: {{models: [svr], problems: {{p: {{inputs: x, output: y, {keys}}}}}}}\n"
            for name, keys in experiments.items()
        )
        (tmp_path / "study.yaml").write_text("experiments:\n" + "".join(lines))
        return load_study(tmp_path / "study.yaml")

    return study


@pytest.mark.parametrize("code", ["-1", "-9999", "1e+30", "1.7976931348623157e+308"])
def test_either_key_that_the_message_offers_settles_a_failure_code(study, code):
    def outputs(key):
        loaded = study({"t.csv": [*RESULTS, code, code]}, e=f"table: t.csv, {key}")
        table = loaded.experiments[0].problems["p"].source
        return table.y.tolist(), table.failed_rows

    with pytest.raises(InputError, match=f"row 8, column 'y': {re.escape(code)} is in 2") as stop:
        outputs("")
    failed, real = re.findall(r"\w+: \[.*?\]", str(stop.value))
    assert outputs(failed) == (RESULTS, 2)
    assert outputs(real) == ([*RESULTS, float(code), float(code)], 0)
    with pytest.raises(InputError, match="under 'failure_codes' too"):
        outputs(f"{failed}, {real}")


def test_every_table_is_described_once(study):
    files = {"a.csv": [*RESULTS, "", ""], "b.csv": RESULTS}
    assert list(notices(study(files, one="table: b.csv", two="table: b.csv"), [])) == [
        "p: 6 rows of b.csv."
    ]
    assert list(notices(study(files, one="table: a.csv", two="table: b.csv"), [])) == [
        "p in one: 6 rows of a.csv; 2 failed runs left out.",
        "p in two: 6 rows of b.csv.",
    ]


def test_points_follow_the_rules_of_tables(tmp_path):
    model = SimpleNamespace(
        inputs=["a", "b"],
        output="y",
        space=Space(("a", "b")),
        predict=lambda points, return_std: (points["a"] + points["b"], 0 * points["a"]),
        is_outside=lambda points: points["a"] > 1,
    )

    def predicted(text):
        (tmp_path / "new.csv").write_text(text)
        rows = filled_table(tmp_path / "new.csv", [model], None).splitlines()[1:]
        return [float(row.split(",")[-3]) for row in rows]

    # The last corner of the square equals the sums of the others.
    square = "%name,a,b\n,m,s\n-----\np,0,0\nq,1,0\nr,0,1\ns,1,1\n"
    assert predicted(square) == [0, 1, 1, 2]
    with pytest.raises(InputError, match="row 8: This holds the sums"):
        predicted(square + "Total,2,2\n")
    with pytest.raises(InputError, match="row 5: '#q' could be a label"):
        predicted(square.replace("q", "#q"))


@pytest.mark.slow
def test_a_table_with_a_category_and_a_few_levels_predicts(tmp_path, surrogate):
    rows = [(alloy, t * 0.37 % 5, t % 3) for t in range(20) for alloy in ("al", "fe")]
    lines = (f"{alloy},{t},{n},{t + n + 10 * (alloy == 'fe')}\n" for alloy, t, n in rows)
    (tmp_path / "t.csv").write_text("alloy,t,n,y\n" + "".join(lines))
    (tmp_path / "new.csv").write_text("alloy,t,n\nfe,2,1\n")
    problem = "{p: {table: t.csv, inputs: [alloy, t, n], output: y}}"
    study = f"seeds: 1\nexperiments: {{e: {{problems: {problem}, models: [quadratic]}}}}"
    (tmp_path / "s.yaml").write_text(study)
    surrogate("run", "s.yaml", "--workers", 1, cwd=tmp_path)
    row = surrogate("predict", "s.yaml", "new.csv", cwd=tmp_path).splitlines()[1]
    assert float(row.split(",")[3]) == pytest.approx(13, rel=1e-3)
