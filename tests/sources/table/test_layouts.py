"""Tables laid out as simulators save them, with made-up numbers."""

import re

import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.reading import read_tables

# Ten names in twelve words over twelve cells, as in a polar from some versions of XFLR5.
NAMES = "  alpha     CL        CD       CDp       Cm    Top Xtr Bot Xtr   Cpmin    Chinge    XCp\n"
RULE = (
    " ------- -------- --------- --------- -------- ------- ------- -------- --------- ---------\n"
)
POLAR = "".join(
    f" {n:7.3f}  {n / 8:7.4f}   0.01000   0.00500  -0.0500  {n / 4:6.4f}  {n / 5:6.4f}  {-n:7.4f}"
    "   0.0000   0.0000   0.0000   0.3000\n"
    for n in (1, 2, 3)
)
SPACES, COMMAS = "1 5\n2 7\n3 8\n", "1,5\n2,7\n3,8\n"


@pytest.fixture
def read(tmp_path):
    def read(text, first="x", output="y"):
        (tmp_path / "runs.dat").write_text(text, encoding="utf-8")
        (table,) = read_tables(tmp_path / "runs.dat", [first], [output])
        assert table.x.ravel().tolist() == [1, 2, 3]
        return table.y.tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        # Rules and units
        "x y\n- -\n" + SPACES,
        "x y\n--- ---\n" + SPACES + "=======\n",
        "x y\n(m/s) (kN m)\n-------\n" + SPACES,
        "x,y\n-----\n1/s,%\n" + COMMAS,
        "x,y\n%,\n" + COMMAS,
        "x,y\n% of chord,N\n" + COMMAS,
        "| x | y |\n|---|--:|\n| 1 | 5 |\n| 2 | 7 |\n| 3 | 8 |\n",
        # Titles that mention the names
        "Plot of y against x\n\nx y\n" + SPACES,
        "y x\nx y\n" + SPACES,
        "# y x\nx,y\n" + COMMAS,
        "variables = 2\nx,y\n" + COMMAS,
        "x y\n# y x\n" + SPACES,
        # Marks and comments
        "#x,y\n" + COMMAS,
        "% Model,a.mph\n% x,y\n" + COMMAS,
        "%x y\n" + SPACES + "% took 2\n",
        "#\tx\ty\n" + SPACES.replace(" ", "\t"),
        "######\n## runs ##\n######\nx,y\n#\n#first batch\n" + COMMAS + "######\n  # 4,9\n",
        "#,x,y\n1,1,5\n2,2,7\n3,3,8\n",
        "%y,x,y\n0,1,5\n0,2,7\n0,3,8\n",
        "run,x,y\n#1,1,5\n#2,2,7\n#3,3,8\n#end\n",
        "run,x,y\n#N/A,1,5\n#REF!,2,7\n########,3,8\nr4,4,\n",
        # Words that are names, wherever they stand
        "%eval_id interface    x    y\n1        NO_ID        1    5\n2        NO_ID        2    7\n"
        "3        NO_ID        3    8\n",
        "n  x y\n1  1.000 5\n2  2.000 7\n3  3.000 8\n",
        "n x      y\n10.00  1.000  5.0\n20.00  2.000  7.0\n30.00  3.000  8.0\n",
        # A first column without a name
        "   x  y\n0  1  5\n1  2  7\n2  3  8\n",
        # Tecplot
        'TITLE = "x y"\nVARIABLES = "x", "y"\nZONE T="F=BLOCK", I=3, F=POINT\n' + SPACES,
        'VARIABLES = "x"\n"y"\nZONE T="a"\n I=3, J=1, ZONETYPE=Ordered\n DT=(SINGLE SINGLE )\n'
        + SPACES,
        "variables=x,y\nzone\n1, 5\n2, 7\nzone i=1\n3, 8\n",
        'VARIABLES = \\\n"x","y"\n' + COMMAS,
    ],
)
def test_only_the_rows_of_data_are_read(read, text):
    assert read(text) == [5, 7, 8]


@pytest.mark.parametrize(
    ("text", "first", "output"),
    [
        ("% x (m)    T (K)\n" + SPACES.replace(" ", " " * 10), "x (m)", "T (K)"),
        ("wind speed  shaft power\n" + SPACES, "wind speed", "shaft power"),
        ("x (m) T [deg C]\n" + SPACES, "x (m)", "T [deg C]"),
        ("Top Xtr Bot Xtr\n------- -------\n" + SPACES, "Top Xtr", "Bot Xtr"),
        ('VARIABLES = "x, m" "lift force"\n' + SPACES, "x, m", "lift force"),
        ("% load,y\n" + COMMAS, "% load", "y"),
        ("%Cu y\n" + SPACES, "%Cu", "y"),
    ],
)
def test_names_keep_their_spaces_and_marks(read, text, first, output):
    assert read(text, first, output) == [5, 7, 8]


def test_names_with_spaces_do_not_shift_the_columns(read):
    assert read(NAMES + RULE + POLAR, "alpha", "Cpmin") == [-1, -2, -3]
    assert read(NAMES + RULE + POLAR.replace("   0.0000" * 2, ""), "alpha", "Cpmin") == [-1, -2, -3]
    for text in (NAMES + RULE + POLAR, NAMES + POLAR):
        assert read(text, "alpha", "CL") == [0.125, 0.25, 0.375]
        assert read(text, "alpha", "Bot Xtr") == [0.2, 0.4, 0.6]


@pytest.mark.parametrize(
    ("text", "first", "output", "message"),
    [
        (NAMES + POLAR, "alpha", "Cpmin", "row 1: 'Cpmin' is word 10 of the header, but stands"),
        (NAMES.replace("Bot Xtr", "Bot Sep") + POLAR, "alpha", "Cpmin", "'Cpmin' is word 10"),
        (NAMES + POLAR, "alpha", "Bot", "row 1: 'Bot' is word 8"),
        (NAMES + RULE + POLAR, "alpha", "Bot", "Did you mean 'Bot Xtr'"),
        (NAMES + RULE + POLAR, "alpha", "XCp", "'XCp' could be any of their last 3 cells"),
        ("x (m)   T (K)\n" + SPACES, "x (m)", "T", "There is no column 'T'"),
        ("x y\n0 1 5\n0 2 7\n0 3 8\n", "x", "y", "row 2: This has 3 cells"),
        ("run,x,y\nr1,1,5\n#r2,2,7\nr3,3,8\n", "x", "y", "row 3: '#r2' could be a label"),
        ("run x y\n%r1 1 5\nr2 2 7\nr3 3 8\n", "x", "y", "row 2: '%r1' could be a label"),
        ("run,x,y\nr1,1,5\n%,2,7\nr3,3,8\n", "x", "y", "row 3: '%' could be a label"),
        ("x,y\n" + COMMAS + "#4,9\n", "x", "y", "row 5: '#4' could be a label"),
        ("x,y\n4 m,9 N\n" + COMMAS, "x", "y", "row 2, column 'x': '4 m' is not"),
        ("x,y\n#REF!,#REF!\n" + COMMAS, "x", "y", "row 2, column 'x': '#REF!' is not"),
        ("x,y\n" + COMMAS + "m,N\n", "x", "y", "row 5, column 'x': 'm' is not"),
        ("x,y\n" + COMMAS + "N/A,9\n", "x", "y", "row 5, column 'x': This is empty"),
        ("x,y\n" + COMMAS + "y,x\n9,4\n", "x", "y", "row 5, column 'x': 'y' is not"),
        ("VARIABLES = x y\nZONE I=3\nDATAPACKING=BLOCK\n" + SPACES, "x", "y", "row 3: With DATA"),
        ("VARIABLES = x y\nZONE N=2, E=1\n" + SPACES, "x", "y", "row 2: With E=1"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_layout_in_doubt_is_refused(read, text, first, output, message):
    with pytest.raises(InputError, match=rf"runs\.dat.*{re.escape(message)}"):
        read(text, first, output)
