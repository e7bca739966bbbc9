"""The keys of a problem's entry."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from surrogate_core.study.file import values
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.section import Files, Memory, Number, Section, count, read_by

MOST_INPUTS, MOST_SCORE_CALLS = 1000, 1000

_POSED = {"bounds", "x0", "constraints", "minimum"}
_SIMULATOR = _POSED | {"output", "depends", "timeout", "cores", "memory", "max_parallel"}
_TABLE = {"table", "inputs", "output", "group", "sheet", "decimal"}
KEYS = {
    "a table": _TABLE | {"failure_codes", "real_values"},
    "a command": _SIMULATOR | {"command", "template", "keep", "score_calls"},
    "a function": _SIMULATOR | {"use", "score_calls"},
    "a built-in problem": _POSED | {"use"},
}


def _names(value: Any) -> tuple[str, ...]:
    names = value if isinstance(value, list) else [value]
    for index, name in enumerate(names):
        if type(name) not in (str, int, float) or not str(name).strip():
            raise Mistake(f"This must be a name, not {values.shown(name)}.", index)
    return values.distinct([str(name).strip() for name in names], "list")


def _bounds(value: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(value, dict) or not 0 < len(value) <= MOST_INPUTS:
        raise Mistake(
            f"Name 1 to {MOST_INPUTS:,} inputs with their ranges, as in {{span: [8, 12]}}."
        )
    for name, ends in value.items():
        if not isinstance(ends, list) or len(ends) != 2:
            raise Mistake(f"A range is [lowest, highest], not {values.shown(ends)}.", name)
        if not values.number(ends[0], name) < values.number(ends[1], name):
            raise Mistake(f"The lowest value, {ends[0]}, must be below the highest.", name)
    return {name: (float(low), float(high)) for name, (low, high) in value.items()}


def _point(value: Any) -> dict[str, float] | list[float]:
    if isinstance(value, dict):
        return {name: float(values.number(each, name)) for name, each in value.items()}
    listed = value if isinstance(value, list) else [value]
    return [float(values.number(each, index)) for index, each in enumerate(listed)]


def _outputs(value: Any) -> tuple[float, ...]:
    listed = value if isinstance(value, list) else [value]
    # The largest float is a common failure code, and `values.number` would refuse it.
    return tuple(
        each if isinstance(each, float) and math.isfinite(each) else values.number(each, index)
        for index, each in enumerate(listed)
    )


def _command(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not value:
        raise Mistake(
            'A command is a list of arguments, such as [./solver, "{span}"]. No shell reads it.'
        )
    words = []
    for index, word in enumerate(value):
        if isinstance(word, dict) and list(word.values()) == [None]:  # {span}, without quotes
            word = f"{{{next(iter(word))}}}"
        if type(word) not in (str, int, float) or "\0" in str(word):
            raise Mistake(f"An argument is text; put {values.shown(word)} in quotes.", index)
        words.append(str(word))
    return tuple(words)


def _templates(value: Any) -> dict[str, str]:
    if isinstance(value, dict):
        return dict(zip(value, values.file_names(list(value.values())), strict=True))
    return {name.rpartition("/")[2]: name for name in values.file_names(value)}


Names = Annotated[tuple[str, ...], read_by(_names, str | list[str])]
Point = Annotated[dict[str, float] | list[float], read_by(_point, dict[str, float] | list[float])]
Outputs = Annotated[tuple[float, ...], read_by(_outputs, float | list[float])]
ScoreCalls = Annotated[int | None, count(0, MOST_SCORE_CALLS)]


class LinearEntry(Section):
    coefficients: Point
    """By input name, or one for each input."""
    min: Number | None = None
    max: Number | None = None
    equals: Number | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if (self.equals is None) == (self.min is None and self.max is None):
            raise Mistake("Give 'equals', or else 'min', 'max' or both.")
        return self


class BallEntry(Section):
    centre: Point
    radius: Number = Field(gt=0)


class ConstraintsEntry(Section):
    linear: Annotated[
        list[LinearEntry],
        BeforeValidator(
            lambda value: value if isinstance(value, list) else [value],
            json_schema_input_type=LinearEntry | list[LinearEntry],
        ),
    ] = []
    ball: BallEntry | None = None
    simplex: Number | None = Field(default=None, gt=0)
    """The total that the inputs, none negative, add up to."""
    projection: str | None = None
    """module:function, which gives the nearest point of a closed convex set."""


class ProblemEntry(Section):
    use: str | None = None
    """A built-in problem or suite, or module:function. The default is the label."""
    table: str | None = None
    """A CSV, TSV, whitespace, Tecplot, xlsx or Parquet file of past runs."""
    command: Annotated[tuple[str, ...], read_by(_command, list[str | float])] = ()
    """A program and its arguments, in which {name} stands for an input's value."""
    inputs: Names = ()
    """The table's input columns."""
    output: Names = ()
    """The column or named value to work on. A list gives one problem for each."""
    group: Names = ()
    """Columns whose rows stay on one side of every split."""
    sheet: Annotated[str | None, read_by(str, str)] = None
    decimal: Literal[".", ","] | None = None
    """The table's decimal mark, where its numbers do not show it."""
    failure_codes: Outputs = ()
    """Numbers, such as -9999, that mark a failed run in the table's output columns."""
    real_values: Outputs = ()
    """Numbers in the table's output columns that look like failure codes, but are results."""
    bounds: Annotated[
        dict[str, tuple[float, float]], read_by(_bounds, dict[str, tuple[float, float]])
    ] = {}
    """Each input's name and range."""
    x0: Point | None = None
    """Where solvers start. The default is a random point for each seed."""
    constraints: ConstraintsEntry = ConstraintsEntry()
    minimum: Number | None = None
    """The lowest value, if it is known. The default is the best that any solver finds."""
    template: Annotated[dict[str, str], read_by(_templates, str | list[str] | dict[str, str])] = {}
    """Input files that are copied into each call's folder with their {name}s filled in."""
    depends: Files = ()
    """Further files whose change makes earlier calls void."""
    timeout: Number | None = Field(default=None, gt=0)
    """Seconds for one call. The default is the study's."""
    cores: Annotated[int | None, count(1, 100_000)] = None
    """That one call uses."""
    memory: Memory = None
    """That one call may use, such as 4GB."""
    max_parallel: Annotated[int | None, count(1, 100_000)] = None
    """The most calls at once, on all nodes together."""
    keep: Literal["all", "failed"] = "all"
    """Which calls' folders to keep."""
    score_calls: ScoreCalls = None
    """Fresh calls that score a solver's returned point. The default is the experiment's."""

    def kind(self, label: str) -> str:
        if self.table is not None or self.command:
            return "a command" if self.command else "a table"
        return "a function" if ":" in (self.use or label) else "a built-in problem"

    def is_costly(self, label: str) -> bool:
        return self.kind(label) in ("a command", "a function")
