"""Tables for the terminal."""

from collections.abc import Iterator, Sequence

from surrogate_core.core.errors import printable


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    """Never wrapped or cut, whatever the terminal's width, so that it can be searched."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments, widths, strict=True)
        yield printable("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
