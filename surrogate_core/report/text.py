"""Plain text for the terminal: an experiment's summary, and tables in aligned columns."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from surrogate_core.analysis.wording import counted
from surrogate_core.core.errors import printable

if TYPE_CHECKING:  # commands that only print a table must not wait for xarray to load
    from surrogate_core.report.contents import ReportSection

LINE_WIDTH, MOST_ANSWERS, MOST_STANDINGS = 100, 10, 10


def as_text_lines(section: "ReportSection") -> Iterator[str]:
    """Yield an experiment's answers, verdict and standings, line by line."""
    for answer in section.findings[:MOST_ANSWERS]:
        yield _wrapped(f"{section.name}: {answer.headline}", "")
        for heading, values in answer.values.items():
            yield f"  {heading}:"
            yield from (printable(f"    {name} = {value}") for name, value in values.items())
        yield _wrapped(" ".join(answer.notes), "  ")
    if (more := len(section.findings) - MOST_ANSWERS) > 0:
        yield _wrapped(f"{section.name}: The report answers {counted(more, 'more problem')}.", "")
    yield _wrapped(f"{section.name}: {section.verdict.headline}", "")
    yield from (_wrapped(line, "  ") for line in section.verdict.details)
    table = section.tables["standings"]
    rows = [table.headings, *table.rows[:MOST_STANDINGS]]
    yield from (f"    {line}" for line in aligned(rows, "<" + ">" * (len(table.headings) - 1)))


def _wrapped(text: str, indent: str) -> str:
    """Return the text wrapped at spaces only, so that a number such as 1e-05 stays whole."""
    return textwrap.fill(
        printable(text),
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent="    ",
        break_on_hyphens=False,
    )


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    """Yield a table's rows with their cells padded into columns.

    `alignments` has a `<` or a `>` for each column. A row is never wrapped or cut, whatever the
    terminal's width, so that the output can be searched.
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments, widths, strict=True)
        yield printable("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
