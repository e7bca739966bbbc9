"""Text columns as categories."""

import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.reading import read_tables


@pytest.fixture
def read(tmp_path):
    def read(texts, separator=",", **options):
        rows = [("alloy", "a", "y"), *((text, n, n * n) for n, text in enumerate(texts))]
        (tmp_path / "t.csv").write_text("".join(separator.join(map(str, r)) + "\n" for r in rows))
        return read_tables(tmp_path / "t.csv", ["alloy", "a"], ["y"], **options)[0]

    return read


@pytest.mark.parametrize("separator", [",", ";", "\t", "   "])
def test_a_column_of_words_is_a_category(read, separator):
    table = read(["ti", "al", "ti", "fe"], separator)
    assert table.types[0].choices == ("al", "fe", "ti")
    assert table.x.tolist() == [[2, 0], [0, 1], [2, 2], [1, 3]]
    assert "alloy is a category of 3." in table.notice


def test_codes_are_a_category_only_if_the_study_says_so(read):
    codes = ["316L", "304", "304", "316L"]
    assert read(codes, categories=["alloy"]).types[0].choices == ("304", "316L")
    with pytest.raises(InputError, match="'316L' is not a finite number"):
        read(codes)


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["1 mm", "2 mm", "1 mm", "2 mm"], "not a finite number"),
        (["ti", "al", "Ti", "al"], "row 4.*also spelt 'ti'"),
        (["r1", "r2", "r3", "r4"], "4 different texts in 4 rows"),
        (["ti", "", "ti", "al"], "row 3"),
    ],
)
def test_text_that_is_no_category_is_refused(read, texts, words):
    with pytest.raises(InputError, match=words):
        read(texts)
