import io
import re
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.reading import read_tables

CLEAN = """\
durée,mach,note,cd
1,0.5,first,0.001
2,0.625,,1250.5
3,0.75,stalled,
-4,0.875,é,0.25
"""
X, Y = [[1, 0.5], [2, 0.625], [-4, 0.875]], [0.001, 1250.5, 0.25]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
COLUMNS = (
    'durée mach note cd\n1 0.5 a 1.0D-03\n  2\t0.625  "b c" 1250.5\n3 .75 c NaN\n-4 0.875 d +.25\n'
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="runs.csv", inputs=("durée", "mach"), **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tables(tmp_path / name, inputs, ["cd"], **options)[0]

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace("1250,5", "1.250,5"),
        "sep=;\n" + GERMAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        'Wing tests, 5" model\n,,,\n\n' + CLEAN,
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("durée,mach", " DURÉE , Mach").replace(",0.5", ",  0.5 "),
        CLEAN.replace("0.001", "1.0D-03").replace("-4", "\N{MINUS SIGN}4"),
        CLEAN.replace("first", '"a, b\nand ""c"""').replace("stalled,", "stalled,nan"),
        CLEAN.replace("1250.5", '"1,250.5"'),
        re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
        CLEAN + "# made by hand\n",
        *(CLEAN.replace("stalled,", f"stalled,{x}") for x in ("N/A", "#N/A", "NA", "-nan(ind)")),
        COLUMNS,
        "# " + COLUMNS,
    ],
    ids=lambda _: "",
)
def test_a_file_as_people_save_it_gives_the_same_numbers(read, saved):
    table = read(saved)
    assert (table.x.tolist(), table.y.tolist(), table.failed_rows) == (X, Y, 1)
    assert table.identity == read(CLEAN).identity


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CLEAN.replace("0.25", "tbd"), "row 5, column 'cd': 'tbd' is not a finite number"),
        (CLEAN.replace("0.25", "inf"), "row 5, column 'cd'"),
        (CLEAN.replace("0.25", "1_0"), "row 5, column 'cd'"),
        ("Title\n\n" + CLEAN.replace("0.625", "5%"), "row 5, column 'mach'"),
        (CLEAN.replace("0.625", ""), "row 3, column 'mach': This is empty"),
        (
            CLEAN.replace("mach", "mach_no"),
            "row 1: There is no column 'mach'. Did you mean 'mach_no'",
        ),
        (CLEAN.replace("note", "cd"), "Columns 3 and 4 are both called 'cd'"),
        (CLEAN.replace("0.25", "0,25"), "row 5: This has 5 cells, but the header has 4"),
        (CLEAN.replace(",,1250.5", ",1250.5"), "row 3: This has 3 cells"),
        (COLUMNS.replace(" NaN", ""), "row 4: This has 3 cells"),
        (GERMAN.replace("0,25", "0.25"), "row 5, column 'cd': '0.25' has another decimal mark"),
        (GERMAN.replace("1250,5", "1.250"), "row 3, column 'cd': '1.250' could have a decimal"),
        (CLEAN.replace("1250.5", '"1,250"'), "row 3, column 'cd': '1,250' could have a decimal"),
        (CLEAN.replace("first", '"first'), "row 2: The quotation marks do not pair up"),
        (CLEAN.replace("0.25", ""), "at least 3 different inputs; there are 2"),
        (CLEAN.partition("\n")[0], "there are 0"),
        (CLEAN.partition("\n")[2], "There is no column"),
        (CLEAN + "2,2.75,Total,1250.751\n", "row 6: This holds the sums"),
        (CLEAN + "2,2.75,Total,\n", "row 6: This holds the sums"),
        (CLEAN + "0.5,0.69,Mean:,417\n", "row 6: This holds the means"),
        ("", "no header row"),
        (b"PK\3\4\0\0\1", "not a text file"),
        (CLEAN + "1,1,,1\n" * 100_000, "at most 100,000 rows"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_anything_else_names_the_file_the_place_and_the_cause(read, saved, message):
    with pytest.raises(InputError, match=rf"runs\.csv.*{re.escape(message)}"):
        read(saved)


def test_the_decimal_mark_can_be_stated(read):
    assert read(GERMAN.replace("1250,5", "1.250"), decimal=",").y[1] == 1250


def test_workbooks(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Nothing here"])
    sheet = book.create_sheet("runs")
    rows = [[1, 0.5, None, "0,001"], [], [2, 0.625, "x", 1250.5], [3, 0.75], [-4, 0.875, 0, 0.25]]
    for row in (["Tests"], [], ["Durée ", "mach", "note", "cd"], *rows):
        sheet.append([None, *row])
    book.save(tmp_path / "runs.xlsx")
    assert read(None, "runs.xlsx").identity == read(CLEAN).identity

    book.copy_worksheet(sheet)["E6"] = "#DIV/0!"
    book.save(tmp_path / "runs.xlsx")
    assert read(None, "runs.xlsx", sheet="runs").y.tolist() == Y
    with pytest.raises(InputError, match="Name one under 'sheet'"):
        read(None, "runs.xlsx")
    with pytest.raises(InputError, match="sheet 'runs Copy', row 6, column 'cd'"):
        read(None, "runs.xlsx", sheet="runs Copy")
    with pytest.raises(InputError, match="not an xlsx workbook"):
        read(CLEAN, "runs.xlsx")


def test_a_workbook_follows_the_rules_of_text_files(read, tmp_path):
    book = openpyxl.Workbook()
    rows = [[1, 0.5, 0.001], [2, 0.625, 1250.5], [3, 0.75, "#N/A"], [-4, 0.875, 0.25]]
    for row in (["% durée", "mach", "cd"], ["s", "-", "%"], ["# checked"], *rows):
        book.active.append(row)
    book.save(tmp_path / "runs.xlsx")
    table = read(None, "runs.xlsx")
    assert (table.x.tolist(), table.y.tolist(), table.failed_rows) == (X, Y, 1)


def test_a_workbook_s_text_with_a_thousands_separator_is_not_misread(read, tmp_path):
    def saved(*machs, cd):
        book = openpyxl.Workbook()
        for row in (["durée", "mach", "cd"], *zip([1, 2, 3], machs, [cd, 2, 7], strict=True)):
            book.active.append(row)
        book.save(tmp_path / "runs.xlsx")

    def machs(**keys):
        return read(None, "runs.xlsx", **keys).x[:, 1].tolist()

    saved("1.600", 1.625, 900, cd="0,5")
    with pytest.raises(InputError, match=r"row 2, column 'mach': '1\.600' could have a decimal"):
        machs()
    assert machs(decimal=",") == [1600, 1.625, 900]
    saved("1,600", 1.625, 900, cd=0.5)
    assert machs(decimal=".") == [1600, 1.625, 900]
    saved("1.600", 1.625, 900, cd="0.5")
    assert machs() == [1.6, 1.625, 900]


def test_parquet(read, tmp_path, monkeypatch):
    frame = pd.read_csv(io.StringIO(CLEAN))
    for saved in (frame, frame.set_index(["durée", "mach"]), frame.convert_dtypes()):
        saved.to_parquet(tmp_path / "runs.parquet")
        table = read(None, "runs.parquet")
        assert (table.x.tolist(), table.y.tolist(), table.failed_rows) == (X, Y, 1)
    with pytest.raises(InputError, match=r"runs\.parquet: There is no column 'mac'. Did you"):
        read(None, "runs.parquet", inputs=["mac"])
    with pytest.raises(InputError, match="not a Parquet file"):
        read(CLEAN, "runs.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=re.escape('pip install ".[parquet]"')):
        read(None, "runs.parquet")


def test_groups_and_repeated_inputs_join_rows(read):
    rows = ["1,A,1", "2,a,2", "2,B,3", "3,1,4", "4,1.0,5", "5,C,6", "6,B,7"]
    table = read("\n".join(["x,hull,cd", *rows]), inputs=["x"], groups=["hull"])
    assert table.clusters.tolist() == [0, 0, 0, 1, 1, 2, 0]


@pytest.mark.parametrize(
    ("name", "inputs", "groups", "clusters"),
    [
        ("airfoil_self_noise", 5, slice(1, 4), 106),
        ("concrete", 8, slice(0), 996),
        ("rans_crm_wing", 2, slice(0), 35),
        ("yacht_hydrodynamics", 6, slice(5), 22),
    ],
)
def test_published_tables(reference, name, inputs, groups, clusters):
    path = reference.parent / "data" / f"{name}.csv"
    frame = pd.read_csv(path)
    names = list(frame)
    (table,) = read_tables(path, names[:inputs], [names[inputs]], names[groups])
    assert np.allclose(np.column_stack([table.x, table.y]), frame.iloc[:, : inputs + 1], 1e-14, 0)
    assert len(set(table.clusters)) == clusters
