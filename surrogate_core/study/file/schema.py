"""The schema of a study file: its keys, the forms of their values, and their descriptions.

The docstrings of the classes and their fields become the tooltips in a user's editor.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic.json_schema import GenerateJsonSchema

from surrogate_core.core.errors import suggest
from surrogate_core.designs.adaptive.batches import ADAPTIVE
from surrogate_core.designs.fixed import DESIGNS
from surrogate_core.study.file import section, values
from surrogate_core.study.file.problem_schema import KINDS, Problems, ScoreCalls, SimulatorEntry
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.file.section import Files, Memory, Positive, Section, labelled, read_by
from surrogate_core.study.file.settings_schema import SettingsEntry
from surrogate_core.study.file.values import Size

MOST_SEEDS = 1_000_000
MOST_POINTS = 100_000
MOST_CALLS = 10_000_000
MOST_PARALLEL = 1000
DEFAULT_TIMEOUT = 3600.0
DESIGN_NAMES = (*DESIGNS, ADAPTIVE)

PerInput = dict[Literal["per_input"], int | list[int]]  # only describes a form to the JSON Schema
Goal = dict[Literal["until", "max"], float | PerInput]  # likewise
Train = int | PerInput | list[int | PerInput] | Goal


def _one_or_list(level: Any) -> Any:
    """Return a validator for one level of noise, or for a list of them."""
    return section.either(list, Annotated[list[level], AfterValidator(values.distinct)], level)


Level = float | Sequence[float]
_number = BeforeValidator(values.number)
Deviation = Annotated[Level, _one_or_list(Annotated[float, Field(ge=0), _number])]
Share = Annotated[Level, _one_or_list(Annotated[float, Field(ge=0, le=1), _number])]
Diameter = Annotated[Level, _one_or_list(Annotated[float, Field(ge=0, lt=1), _number])]

Seed = Annotated[int, section.count(0, 2**63 - 1)]
SeedList = Annotated[list[Seed], AfterValidator(values.distinct)]
SeedCount = Annotated[int, section.count(1, MOST_SEEDS), AfterValidator(range)]
Seeds = Annotated[Sequence[int], section.either(list, SeedList, SeedCount)]


class MethodEntry(SettingsEntry):
    """A model or a solver, with its settings."""

    use: str | None = None
    """The name of a built-in method, or module:attribute for your own. The default is the label."""
    depends: Files = ()
    """Files, folders or patterns whose change makes this method's trials run again. The files that
    Python opens are found automatically, so list only those that native code or other programs
    read."""


class NoiseEntry(Section):
    """Artificial noise and failures. The kinds can be combined, and each may be a list."""

    relative: Deviation = 0.0
    """The standard deviation of normal noise, as a share of the value. 0.01 means 1%."""
    absolute: Deviation = 0.0
    """The standard deviation of normal noise, in the units of the output."""
    outliers: Share = 0.0
    """The probability that a value is wrong by a random factor between 0.1 and 10."""
    failures: Share = 0.0
    """The probability that a call fails and gives no value."""
    ripple: Share = 0.0
    """The amplitude, as a share of the value, of a fast oscillation that is the same at every call
    at one point. It imitates the error of a mesh or of an iterative solver."""
    ripple_wavelength: Annotated[Level, _one_or_list(Positive)] | None = None
    """The wavelength of the ripple. The default is about 0.02."""
    failure_region: Diameter = 0.0
    """The diameter of a ball in which every call fails, as a share of the distance from the start
    to the minimum. The ball lies between the two."""

    @property
    def levels(self) -> dict[str, Level]:
        """The kinds that are given, each with its level or its list of levels."""
        return {kind: level for kind, level in self if level}

    @model_validator(mode="after")
    def _wavelength_of_a_ripple(self) -> Self:
        if self.ripple_wavelength and not self.ripple:
            raise Mistake("Set 'ripple' too, which is the amplitude.", "ripple_wavelength")
        return self


def _design(name: Any) -> str:
    if not isinstance(name, str) or name not in DESIGN_NAMES:
        raise Mistake(f"Unknown design {name!r}. {suggest(str(name), DESIGN_NAMES)}")
    return name


def _train(value: Any) -> Size:
    if isinstance(value, dict):
        values.refuse_unknown_keys(value, ["per_input", "until", "max"])
    if not isinstance(value, dict) or not value.keys() & {"until", "max"}:
        return values.size(value, "per_input", 2, MOST_POINTS)
    if value.keys() != {"until", "max"}:
        raise Mistake("Give the goal and the most points, as in {until: 0.02, max: 200}.")
    if not isinstance(goal := value["until"], float) or not 0 < goal < 1:
        reason = "This is an NRMSE between 0 and 1, such as 0.02 for 2%"
        raise Mistake(f"{reason}, not {values.shown(goal)}.", "until")
    try:
        most = values.size(value["max"], "per_input", 2, MOST_POINTS)
    except Mistake as mistake:
        raise mistake.under("max") from None
    if most.listed:
        raise Mistake("Give one size. For learning curves, list sizes in place of a goal.", "max")
    return most._replace(until=goal)


def _test(value: Any) -> int:
    is_none = value is None or value in (0, "none", "None")
    return 0 if is_none else values.whole_number(value, 2, MOST_POINTS)


def _budget(value: Any) -> Size:
    budget = values.size(value, "gradients", 1, MOST_CALLS)
    if budget.listed:
        raise Mistake("Give one budget. The results hold the best value after every smaller one.")
    return budget


class ExperimentEntry(Section):
    """An experiment tries every method on every problem, with every swept setting and seed."""

    problems: Problems
    """The problems, each under a label. A problem is a built-in one, a suite of those, a table, a
    Python function or a command. `surrogate list` names the built-in ones."""
    models: Annotated[dict[str, MethodEntry], labelled(MethodEntry)] = {}
    """The surrogate models to fit to each problem. An experiment has either models or solvers."""
    solvers: Annotated[dict[str, MethodEntry], labelled(MethodEntry)] = {}
    """The optimisers to run on each problem. An experiment has either models or solvers."""
    seeds: Seeds = ()
    """The number of repeats, or a list of their seeds. The default is the study's `seeds`."""
    noise: NoiseEntry = NoiseEntry()
    """The noise to add to the training outputs and to the solvers' calls. The values that score a
    method stay free of it."""
    design: Annotated[str, read_by(_design, Literal[DESIGN_NAMES])] = "maximin_lhs"
    """The design of experiments that places the training points. The default is maximin_lhs."""
    train: Annotated[Size | None, read_by(_train, Train)] = None
    """The number of training points, as a count or as {per_input: n}. A list tries each size and
    gives learning curves. With {until: 0.02, max: 200}, an adaptive design stops at that NRMSE. The
    default is 10 for each input, or all the rows of a table."""
    test: Annotated[int | None, read_by(_test, int | Literal["none"] | None)] = None
    """The number of separate test points, or `none` to score by cross-validation. The default is
    2000 for a built-in problem, and `none` for your own."""
    budget: Annotated[Size, read_by(_budget, int | dict[Literal["gradients"], int])] = Size(
        (100,), proportional=True
    )
    """The most calls that one run may make, as a count or as {gradients: n}, which means n ×
    (inputs + 1). The default is {gradients: 100}."""
    parallel: Annotated[int, section.count(1, MOST_PARALLEL)] = 1
    """The number of calls that one run keeps in flight, if its solver can suggest several points.
    The default is 1. An adaptive design's batches are multiples of it, and there the default is
    4."""
    asynchronous: bool = False
    """Whether a run with `parallel` takes each call as it ends, and not in the order of asking.
    That is faster where calls differ in length, but its numbers then depend on their timing."""
    warm_start: bool = False
    """Whether each run starts from the calls that earlier commands have left in the ledger. They
    cost none of its budget, so leave this off in a comparison."""
    score_calls: ScoreCalls = 3
    """The number of fresh calls of a function or a command whose mean scores the point that a
    solver returns. They stop once one repeats an earlier call exactly. The default is 3."""

    @model_validator(mode="after")
    def _fits_or_optimises(self) -> Self:
        if self.models and self.solvers:
            raise Mistake("An experiment has models or solvers, not both. Make two.", "solvers")
        if not self.models and not self.solvers:
            raise Mistake("An experiment needs 'models' or 'solvers'.")
        for key in (
            ["budget", "asynchronous", "warm_start", "score_calls"]
            if self.models
            else ["design", "train", "test"]
        ):
            if key in self.model_fields_set:
                other = "solvers" if self.models else "models"
                raise Mistake(f"'{key}' applies only to an experiment with {other}.", key)
        if self.models and self.design != ADAPTIVE:
            if "parallel" in self.model_fields_set:
                reason = "'parallel' applies only to an experiment with solvers"
                raise Mistake(f"{reason}, or with design: adaptive.", "parallel")
            if self.train and self.train.until:
                raise Mistake("Only design: adaptive can stop at a goal.", "train", "until")
        return self


class StudyEntry(Section):
    """A study is a set of experiments that compare surrogate models or optimisers."""

    experiments: Annotated[dict[str, ExperimentEntry], labelled(ExperimentEntry)]
    """The experiments, each under a label."""
    seeds: Seeds = ()
    """The number of repeats, or a list of their seeds. Each seed has its own designs, starts and
    noise. The default is 10, or 1 in an experiment that calls a function or a command."""
    timeout: Positive = DEFAULT_TIMEOUT
    """The number of seconds after which a trial is stopped if no fit has ended and no call has
    returned. The default is 3600."""
    memory: Memory = None
    """The most memory that one trial may use, with its unit, such as 4GB."""

    def seeds_of(self, entry: ExperimentEntry) -> Sequence[int]:
        """Return an experiment's seeds: its own, or else the study's, or else the default."""
        is_costly = any(isinstance(each, SimulatorEntry) for each in entry.problems.values())
        return entry.seeds or self.seeds or range(1 if is_costly else 10)


def json_schema() -> dict[str, Any]:
    """Return the JSON Schema of a study file, from which editors offer completion and tooltips."""
    about = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Study"}
    return StudyEntry.model_json_schema(schema_generator=_ForEditors) | about


class _ForEditors(GenerateJsonSchema):
    """A generator of JSON Schema that shows a study as it is written, not as it is parsed."""

    def generate_inner(self, schema: Any) -> Any:
        """Join the lines of each description, since a tooltip wraps them by itself."""
        found = super().generate_inner(schema)
        if "description" in found:
            found["description"] = found["description"].replace("\n", " ")
        return found

    def default_schema(self, schema: Any) -> Any:
        """Leave out defaults, which are held in their parsed form. The descriptions give them."""
        return self.generate_inner(schema["schema"])

    def tagged_union_schema(self, schema: Any) -> Any:
        """Allow a value to fit several forms, since JSON Schema cannot run our discriminators."""
        return {"anyOf": [self.generate_inner(form) for form in schema["choices"].values()]}


def parse(file: StudyFile) -> StudyEntry:
    """Return the checked contents of a study file, or raise an `InputError` with its mistakes."""
    try:
        return StudyEntry.model_validate(file.data)
    except ValidationError as error:
        raise file.error(*map(_as_mistake, error.errors())) from None


def _as_mistake(error: Any) -> Mistake:
    """Return one of pydantic's errors as a mistake in the study's own terms."""
    place = [key for key in error["loc"] if not str(key).startswith(section.FORM)]
    if isinstance(cause := error.get("ctx", {}).get("error"), Mistake):
        return cause.under(*place)
    _, is_form, form = str(["", "", *error["loc"]][-2]).partition(section.FORM)
    if error["type"] == "extra_forbidden":  # a known key, but of another kind of problem
        owners = " or ".join(each.kind for each in KINDS if place[-1] in each.model_fields)
        return Mistake(f"'{place[-1]}' is for {owners}, and this is {form}.", *place)
    if error["type"] == "missing":
        reason = f": {form} needs it" if is_form else ""
        return Mistake(f"The key '{place[-1]}' is missing{reason}.", *place[:-1])
    wanted = "Expected 'name: value' pairs" if error["type"] == "dict_type" else error["msg"]
    return Mistake(f"{wanted}, not {values.shown(error['input'])}.", *place)
