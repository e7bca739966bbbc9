"""Writes tables and text as LaTeX that compiles with pdflatex and booktabs, whatever they hold."""

import unicodedata
from collections.abc import Sequence

from surrogate_core.report.tables import Bold, ReportTable

ROWS_ON_A_PAGE = 45
_SPECIAL = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    # After \\ these would start its optional parts.
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "×": r"$\times$",
    "²": r"$^2$",
    "³": r"$^3$",
    "°": r"$^\circ$",
    "µ": r"$\mu$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"
_SPECIAL |= {"λ": r"$\lambda$", "Λ": r"$\Lambda$"}  # Unicode spells it "lamda"


def escaped(text: str) -> str:
    """Return the text as LaTeX source in plain ASCII."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(mark: str) -> str:
    letter, *accents = list(unicodedata.normalize("NFD", mark))
    if mark in _SPECIAL:
        return _SPECIAL[mark]
    if mark.isascii():
        return mark if mark.isprintable() else " "
    if mark in _GREEK:
        name = unicodedata.name(mark).split()[-1]
        return f"$\\{name.capitalize() if mark.isupper() else name.lower()}$"
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(mark):04X}]"  # pdflatex stops at a character that it has no font for


def tabulars(table: ReportTable) -> str:
    """Return a table as `tabular` environments, one for each page of rows."""
    alignment = "l" * table.text_columns + "r" * (len(table.headings) - table.text_columns)
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _row(table.headings), r"\midrule"]
    parts = []
    for start in range(0, max(len(table.rows), 1), ROWS_ON_A_PAGE):
        rows = map(_row, table.rows[start : start + ROWS_ON_A_PAGE])
        parts.append("\n".join([*head, *rows, r"\bottomrule", r"\end{tabular}"]))
    return f"% {escaped(table.title)}. {escaped(table.caption)}\n" + "\n\n".join(parts) + "\n"


def paragraphs(texts: Sequence[str], references: Sequence[str]) -> str:
    """Return paragraphs of text, followed by a list of their references."""
    body = "\n\n".join(map(escaped, texts)) + "\n"
    if not references:
        return body
    items = "".join(f"\\item {escaped(reference)}\n" for reference in references)
    return f"{body}\n\\begin{{itemize}}\n{items}\\end{{itemize}}\n"


def _row(cells: Sequence[str]) -> str:
    texts = (rf"\textbf{{{escaped(c)}}}" if isinstance(c, Bold) else escaped(c) for c in cells)
    return " & ".join(texts) + r" \\"
