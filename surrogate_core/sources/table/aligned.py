"""Finds the names in a header whose columns are separated by spaces.

A name may hold spaces itself, so the rows under the header show which words belong together.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from surrogate_core.sources.table.numbers import decimal_marks
from surrogate_core.sources.table.sheet import Header, folded, is_rule

Span = tuple[int, int]  # a start and an end, in characters along a line

OFF_CENTRE = 1.5  # characters; a sign or a digit more moves the centre of a column

_WORD = re.compile(r'"[^"]*"|\S+')
_WIDE_GAP = re.compile(r"\s{2,}|\t")
_NAME_WITH_UNIT = re.compile(r"\S+(?: \([^()]*\)| \[[^][]*\])?")


def aligned_headers(words: Header, line: str, below: Sequence[str]) -> list[Header]:
    """Return the ways to read a line as names that suit the rows below, the likeliest first.

    `words` takes each word of `line` for a name. In `line`, spaces replace any comment mark.
    `below` holds the next lines, without comments.
    """
    rows = [_spans(each) for each in below if any(map(decimal_marks, each.split()))]
    if not rows:
        return [words]
    ((count, _),) = Counter(map(len, rows)).most_common(1)
    rule = next((_spans(each) for each in below[:2] if is_rule(each)), [])
    columns = rule if len(rule) == count else _extents([row for row in rows if len(row) == count])
    # Words one space apart were not laid out to match the rows, so their places say nothing.
    is_laid_out = len(rule) > 1 or _WIDE_GAP.search(line.strip())
    placed = _names_over(columns, line) if is_laid_out else []
    by_place = (
        [replace(words, names=placed, doubt=_doubt_about_last_name(placed, words))]
        if placed
        else []
    )

    if len(words.names) != count:
        splits = _WIDE_GAP.split(line.strip()), _NAME_WITH_UNIT.findall(line)
        by_gap = [replace(words, names=list(map(_bare, s))) for s in splits if len(s) == count]
        return [*by_gap, *by_place] or [words]
    if not (doubt := _doubt_about_order(placed, words)):
        return [words, *by_place]
    if len(rule) == sum(map(bool, placed)):  # each name is underlined, which settles it
        return by_place
    # A header typed by hand can stand over the wrong columns, but seldom neatly, and it does not
    # give two columns one name.
    if len(set(words.names)) < count or _is_neat(placed, columns, line):
        words = replace(words, doubt=doubt)
    return [words, *by_place]


def _bare(name: str) -> str:
    return name.strip().removeprefix('"').removesuffix('"')


def _spans(line: str) -> list[Span]:
    return [word.span() for word in _WORD.finditer(line.expandtabs())]


def _extents(rows: Sequence[Sequence[Span]]) -> list[Span]:
    """Return the span of each column, or none if the rows are not aligned with each other."""
    columns = [
        (min(start for start, _ in cells), max(end for _, end in cells))
        for cells in zip(*rows, strict=True)
    ]
    return columns if all(left[1] <= right[0] for left, right in pairwise(columns)) else []


def _names_over(columns: Sequence[Span], line: str) -> list[str]:
    """Return the words over each column, or none unless every word has one clear column."""
    starts, ends = [start for start, _ in columns], [end for _, end in columns]
    line = line.expandtabs()
    phrases: list[list[Span]] = []  # each is a run of words one space apart
    for word in _spans(line):
        if not phrases or word[0] - phrases[-1][-1][1] > 1:
            phrases.append([])
        phrases[-1].append(word)

    names = [""] * len(columns)
    for phrase in phrases:
        under = [range(bisect_right(ends, a), bisect_left(starts, b)) for a, b in phrase]
        anchors = [(index, places[0]) for index, places in enumerate(under) if places]
        if not anchors or any(len(places) > 1 for places in under):
            return []
        # A word over no column goes with its neighbours, unless they are over different ones.
        cuts = [(0, anchors[0][1])]
        for (before, left), (index, place) in pairwise(anchors):
            if place != left:
                if index - before > 1:
                    return []
                cuts.append((index, place))
        for (first, place), (stop, _) in pairwise([*cuts, (len(phrase), 0)]):
            if names[place]:
                return []
            names[place] = _bare(line[phrase[first][0] : phrase[stop - 1][1]])
    return names


def _is_neat(placed: Sequence[str], columns: Sequence[Span], line: str) -> bool:
    """Return whether three or more names are all flush with their columns, or centred on them."""
    named = [(name, column) for name, column in zip(placed, columns, strict=True) if name]
    line, end = line.expandtabs(), 0
    for name, (left, right) in named:
        start = line.index(name, end)
        end = start + len(name)
        if start != left and end != right and abs(start + end - left - right) / 2 > OFF_CENTRE:
            return False
    return len(named) >= 3


def _doubt_about_last_name(placed: Sequence[str], words: Header) -> str:
    """Return the doubt about the last name, if it is wanted and the rows go on beyond it."""
    last = next(filter(None, reversed(placed)), "")
    if placed[-1] or folded(last) not in map(folded, words.wanted):
        return ""
    return (
        f"The rows go on beyond the last name, so {last!r} could be any of their last "
        f"{placed[::-1].index(last) + 1} cells. Give every column a name."
    )


def _doubt_about_order(placed: Sequence[str], words: Header) -> str:
    """Return the doubt about a wanted word that stands over another column than its rank gives.

    The words can be as many as the cells by chance, if some names have spaces and some columns
    have no name.
    """
    places = [place for place, name in enumerate(placed) for _ in name.split()]
    # Only a name that starts out of step shows a shift: a last `Cl Cd` may be two, typed close.
    if len(places) != len(words.names) or all(
        places[rank] in (rank, places[rank - 1] if rank else 0) for rank in range(len(places))
    ):
        return ""
    wanted = set(map(folded, words.wanted))
    for rank, (word, place) in enumerate(zip(words.names, places, strict=True)):
        if place != rank and folded(word) in wanted:
            return (
                f"{word!r} is word {rank + 1} of the header, but stands over column {place + 1}. "
                "Put names with spaces in quotes, and give every column a name."
            )
    return ""
