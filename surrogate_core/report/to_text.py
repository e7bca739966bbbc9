"""An experiment's answers, verdict and standings, as the terminal shows them."""

import textwrap
from collections.abc import Iterator

from surrogate_core.analysis.wording import counted
from surrogate_core.core.errors import printable
from surrogate_core.report.columns import aligned
from surrogate_core.report.contents import Section

LINE_WIDTH, MOST_ANSWERS, MOST_STANDINGS = 100, 10, 10


def as_text_lines(section: Section) -> Iterator[str]:
    for answer in section.answers[:MOST_ANSWERS]:
        yield _wrapped(f"{section.name}: {answer.headline}", "")
        for heading, values in answer.values.items():
            yield f"  {heading}:"
            yield from (printable(f"    {name} = {value}") for name, value in values.items())
        yield _wrapped(" ".join(answer.notes), "  ")
    if (more := len(section.answers) - MOST_ANSWERS) > 0:
        yield _wrapped(f"{section.name}: The report answers {counted(more, 'more problem')}.", "")
    yield _wrapped(f"{section.name}: {section.verdict.headline}", "")
    yield from (_wrapped(line, "  ") for line in section.verdict.details)
    table = section.tables["standings"]
    rows = [table.headings, *table.rows[:MOST_STANDINGS]]
    yield from (f"    {line}" for line in aligned(rows, "<" + ">" * (len(table.headings) - 1)))


def _wrapped(text: str, indent: str) -> str:
    """Lines that break only at spaces, so that a number such as 1e-05 stays whole."""
    return textwrap.fill(
        printable(text),
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
