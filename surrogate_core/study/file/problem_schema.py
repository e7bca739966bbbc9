"""The schema of a problem in a study file."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from surrogate_core.core import arithmetic
from surrogate_core.core.inputs import read_input
from surrogate_core.core.limits import read_limits
from surrogate_core.study.file import section, values
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.section import File, Files, Memory, Number, Positive, Section
from surrogate_core.study.file.settings_schema import SettingsEntry

MOST_INPUTS, MOST_SCORE_CALLS = 1000, 1000
_NO_BOUNDS = f"Name 1 to {MOST_INPUTS:,} inputs with their ranges, as in {{span: [8, 12]}}."
_NO_COMMAND = 'A command is a list of arguments, such as [./solver, "{span}"]. No shell reads it.'


def _name(value: Any) -> str:
    if type(value) not in (str, int, float) or not str(value).strip():
        raise Mistake(f"This must be a name, not {values.shown(value)}.")
    return str(value).strip()


def _checked_by(reader: Callable[[Any], object], written_as: Any) -> Any:
    """Return a validator that keeps a value as it is written, unless `reader` refuses it."""

    def check(value: Any) -> Any:
        try:
            reader(value)
        except ValueError as error:
            raise Mistake(str(error)) from None
        return value

    return section.read_by(check, written_as)


class TypedInput(Section):
    """An input on a log scale, an integer or a category."""

    range: tuple[float, float] | None = None
    """The lowest and the highest value."""
    log: bool = False
    """Whether designs, models and solvers work in the logarithm of this input."""
    integer: bool = False
    """Whether the input takes only whole numbers."""
    choices: list[str | int] = []
    """The names of a category's choices. Give this alone."""


class OutputLimit(Section):
    """The limits on one output. Give either or both."""

    min: float | None = None
    """The lowest value that the output may have."""
    max: float | None = None
    """The highest value that the output may have."""


def _formula(text: Any) -> None:
    if not isinstance(text, str):
        raise ValueError(f'A formula is text, such as "mass / span", not {values.shown(text)}.')
    arithmetic.names_in(text)


def _output(value: Any) -> float:
    # The largest float is a common failure code, and `values.number` would refuse it.
    return value if isinstance(value, float) and math.isfinite(value) else values.number(value)


def _argument(word: Any) -> str:
    if isinstance(word, dict) and list(word.values()) == [None]:  # {span}, without quotes
        word = f"{{{next(iter(word))}}}"
    if type(word) not in (str, int, float) or "\0" in str(word):
        raise Mistake(f"An argument is text; put {values.shown(word)} in quotes.")
    return str(word)


def _by_base_name(files: tuple[str, ...]) -> dict[str, str]:
    return {name.rpartition("/")[2]: name for name in files}


Name = Annotated[str, section.read_by(_name, str)]
Names = Annotated[tuple[Name, ...], section.one_or_more(str), AfterValidator(values.distinct)]
Input = Annotated[Any, _checked_by(read_input, tuple[float, float] | float | TypedInput)]
Limits = Annotated[Any, _checked_by(partial(read_limits, ""), OutputLimit)]
Bounds = Annotated[dict[str, Input], section.filled(dict, _NO_BOUNDS, MOST_INPUTS)]
Vector = Annotated[list[Number], section.one_or_more(float)]
Point = Annotated[dict[str, float] | list[float], section.either(dict, dict[str, Number], Vector)]
Choice = Annotated[
    Any, section.read_by(lambda v: v if isinstance(v, str) else values.number(v), float | str)
]
Choices = Annotated[list[Choice], section.one_or_more(float | str)]
Start = Annotated[dict[str, Any] | list[Any], section.either(dict, dict[str, Choice], Choices)]
Output = Annotated[float, section.read_by(_output, float)]
Outputs = Annotated[tuple[Output, ...], section.one_or_more(float)]
Argument = Annotated[str, section.read_by(_argument, str | float)]
TemplateFiles = Annotated[Files, AfterValidator(_by_base_name)]
Templates = Annotated[dict[str, str], section.either(dict, dict[str, File], TemplateFiles)]
ScoreCalls = Annotated[int | None, section.count(0, MOST_SCORE_CALLS)]


class LinearEntry(Section):
    """A linear constraint limits a weighted sum of the inputs."""

    coefficients: Point
    """The weights of the sum, by input name or as a list with one for each input. An input that is
    not named has the weight 0."""
    min: Number | None = None
    """The lowest value that the sum may have."""
    max: Number | None = None
    """The highest value that the sum may have."""
    equals: Number | None = None
    """The value that the sum must have. Give this, or else `min`, `max` or both."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if (self.equals is None) == (self.min is None and self.max is None):
            raise Mistake("Give 'equals', or else 'min', 'max' or both.")
        return self


class BallEntry(Section):
    """A ball limits the Euclidean distance of the inputs from a centre."""

    centre: Point
    """The centre of the ball, by input name or as a list."""
    radius: Positive
    """The largest distance from the centre, in the units of the inputs."""


class ConstraintsEntry(Section):
    """The constraints on a problem. A feasible point meets all of them."""

    outputs: dict[str, Limits] = {}
    """The limits on a simulator's named or derived outputs, as in {stress: {max: 160}}."""
    linear: Annotated[list[LinearEntry], section.one_or_more(LinearEntry)] = []
    """One linear constraint, or a list of them."""
    ball: BallEntry | None = None
    """A ball that the inputs must stay in."""
    simplex: Positive | None = None
    """The total that the inputs must add up to. None of them may be negative."""
    projection: str | None = None
    """A function, written as module:function, that returns the nearest point of a closed convex
    set."""


class _Entry(SettingsEntry):
    """The keys of one kind of problem."""

    kind: ClassVar[str]  # as messages name it

    goal: Literal["min", "max"] = "min"
    """Whether the best design has the lowest or the highest output. The default is min."""

    @classmethod
    def known_keys(cls) -> list[str]:
        """Return the keys of all kinds, since a misspelt `table` or `command` hides the kind."""
        return list(dict.fromkeys(key for each in KINDS for key in each.model_fields))


class TableEntry(_Entry):
    """A table of past runs, to fit models to."""

    kind = "a table"
    use: ClassVar[None] = None

    table: str
    """The file of past runs: CSV, TSV, columns between spaces, Tecplot, xlsx or Parquet."""
    inputs: Names
    """The names of the table's input columns."""
    output: Names
    """The name of the output column. A list makes one problem for each column."""
    categories: Names = ()
    """The input columns to read as categories although they hold numbers or codes such as 316L. A
    column of words is one in any case."""
    group: Names = ()
    """The columns that divide the rows into families, such as one design at several speeds. A
    family is never split between training and testing."""
    sheet: Annotated[str | None, section.read_by(str, str)] = None
    """The name of the workbook's sheet. It is needed only if several sheets have the columns."""
    decimal: Literal[".", ","] | None = None
    """The table's decimal mark. It is needed only if a number such as 1,234 leaves it in doubt."""
    failure_codes: Outputs = ()
    """The numbers, such as -9999, that mark a failed run in the output columns."""
    real_values: Outputs = ()
    """The numbers in the output columns that look like failure codes, but are results."""


class CallableEntry(_Entry):
    """The keys of a problem that can be called at any point."""

    bounds: Bounds = {}
    """The name and the range of each input, as in {span: [8, 12]}."""
    x0: Start | None = None
    """The point where solvers start, by input name or as a list. The default is a built-in
    problem's own start, or else a random point for each seed."""
    constraints: ConstraintsEntry = ConstraintsEntry()
    """The limits on the inputs, besides their bounds, and on the outputs."""
    minimum: Number | None = None
    """The lowest value of the output, if you know it. Without it, runs are compared by the values
    that they reach, and none counts as solved."""
    maximum: Number | None = None
    """The highest value of the output, if you know it and the goal is max."""


class BuiltInEntry(CallableEntry):
    """A built-in problem, or a suite of them."""

    kind = "a built-in problem"
    output: ClassVar[tuple[str, ...]] = ()

    use: str | None = None
    """The name of the problem or the suite, from `surrogate list`. The default is the label."""


class SuiteEntry(SettingsEntry):
    """A suite of your own, whose cheap functions are called in the solver's process."""

    kind: ClassVar[str] = "a suite"
    use: ClassVar[None] = None
    output: ClassVar[tuple[str, ...]] = ()

    suite: str
    """The function that returns the suite's problems, as module:function."""


class SimulatorEntry(CallableEntry):
    """The keys that functions and commands share."""

    bounds: Bounds
    """Each input by name: a range such as [8, 12], a fixed value, {range: [1, 100], log: true},
    {range: [2, 8], integer: true} or {choices: [steel, titanium]}."""
    derived: dict[str, Annotated[Any, _checked_by(_formula, str)]] = {}
    """Further outputs, each a formula of the inputs, the outputs and those above it, as in
    {slenderness: "height / rib"}. They cost no call."""
    output: Names = ()
    """The named output to work on. Leave it out if the result is a plain number. A list makes one
    problem for each output, and they all share the same calls."""
    depends: Files = ()
    """Further files, folders or patterns that the results depend on. When one changes, the earlier
    calls no longer count."""
    timeout: Positive | None = None
    """The number of seconds after which one call is stopped. The default is the study's
    `timeout`."""
    cores: Annotated[int | None, section.count(1, 100_000)] = None
    """The number of CPU cores that one call uses. A call waits until so many are free."""
    ranks: Annotated[int | None, section.count(1, 100_000)] = None
    """The number of MPI ranks among which `cores` are divided. The default is what the command or
    its script gives `srun` or `mpirun`, or else one for each core if it uses such a launcher."""
    memory: Memory = None
    """The most memory that one call may use, with its unit, such as 4GB."""
    max_parallel: Annotated[int | None, section.count(1, 100_000)] = None
    """The most calls that may run at once on all nodes together, for example to stay within a
    number of licences."""
    score_calls: ScoreCalls = None
    """The number of fresh calls whose mean scores the point that a solver returns. The default is
    the experiment's `score_calls`."""


class FunctionEntry(SimulatorEntry):
    """A Python function of your own."""

    kind = "a function"
    command: ClassVar[tuple[str, ...]] = ()
    template: ClassVar[dict[str, str]] = {}
    keep: ClassVar[str] = "packed"

    use: str
    """The function, as module:function. It takes the inputs by name or as one array, and returns a
    number or a dict of named outputs. The default is the label."""


class CommandEntry(SimulatorEntry):
    """A program of your own, which is started for each call."""

    kind = "a command"
    use: ClassVar[None] = None

    command: Annotated[tuple[Argument, ...], section.filled(list, _NO_COMMAND)]
    """The program and its arguments, as a list. In an argument, {name} stands for the value of that
    input. The last line that the program prints is its result."""
    template: Templates = {}
    """The input files to copy into each call's folder, with every {name} replaced by the value of
    that input. Give a file, a list, or a mapping from the copy's name to the file."""
    keep: Literal["packed", "all", "failed"] = "packed"
    """What becomes of the calls' folders. With `packed`, the default, the first 1,000 stay, and
    later ones go into tar files. With `all`, they all stay. With `failed`, only failed ones do."""


def _kind_of(entry: Any) -> str:
    """Return the kind of problem that an entry's keys show."""
    keys = entry if isinstance(entry, dict) else {}
    if "suite" in keys:
        return SuiteEntry.kind
    if "command" in keys or "table" in keys:
        return CommandEntry.kind if "command" in keys else TableEntry.kind
    return FunctionEntry.kind if ":" in str(keys.get("use")) else BuiltInEntry.kind


def _with_functions_named(entries: dict[str, Any]) -> dict[str, Any]:
    """Return the entries with `use` filled in where the label names a function."""
    for label, entry in entries.items():
        if ":" in label and isinstance(entry, dict | None) and _kind_of(entry) == BuiltInEntry.kind:
            entries[label] = (entry or {}) | {"use": (entry or {}).get("use") or label}
    return entries


KINDS = (TableEntry, CommandEntry, FunctionEntry, BuiltInEntry, SuiteEntry)
ProblemEntry = Annotated[
    TableEntry | CommandEntry | FunctionEntry | BuiltInEntry | SuiteEntry,
    section.one_of(_kind_of, {each.kind: each for each in KINDS}),
]
Problems = Annotated[
    dict[str, ProblemEntry], BeforeValidator(_with_functions_named), section.labelled(ProblemEntry)
]
