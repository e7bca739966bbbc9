"""The keys of a study file, and the form of each."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict  # pydantic reads typing's own only from Python 3.12

from surrogate_core.core.errors import suggest
from surrogate_core.designs.fixed import DESIGNS
from surrogate_core.study.file import values
from surrogate_core.study.file.problem_schema import ProblemEntry, ScoreCalls
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.file.section import Files, Memory, Number, Section, labelled, read_by
from surrogate_core.study.file.values import Size

MOST_POINTS = 100_000
MOST_CALLS = 10_000_000
DEFAULT_TIMEOUT = 3600.0

# These only describe forms to the JSON Schema.
Range = TypedDict("Range", {"from": float, "to": float, "step": float})
PerInput = dict[Literal["per_input"], int | list[int]]

Seeds = Annotated[Sequence[int], read_by(values.seeds, int | list[int])]
Swept = Annotated[Sequence[Any], read_by(values.swept_values, list[Any] | Range)]


class MethodEntry(Section):
    use: str | None = None
    """A built-in name, or module:attribute. The default is the label."""
    params: Annotated[dict[str, Any], BeforeValidator(lambda v: {} if v is None else v)] = {}
    """Fixed settings."""
    sweep: dict[str, Swept] = {}
    """Settings to try in every combination, each a list or {from, to, step}."""
    depends: Files = ()
    """Files whose change reruns the method, if trials cannot be seen to read them."""

    @field_validator("sweep", mode="before")
    @classmethod
    def _sweep_names_a_setting(cls, sweep: Any) -> Any:
        if not sweep:
            raise Mistake("This sweep is empty. Name a setting and its values, or remove it.")
        return sweep

    @model_validator(mode="after")
    def _fixed_or_swept(self) -> Self:
        for name in self.sweep:
            if name in self.params:
                raise Mistake(f"'{name}' is under both params and sweep. Keep one.", "sweep", name)
        return self


class NoiseEntry(Section):
    relative: Number = Field(default=0.0, ge=0)
    """Standard deviation, as a share of the value."""
    absolute: Number = Field(default=0.0, ge=0)
    """Standard deviation, in the output's units."""
    outliers: Number = Field(default=0.0, ge=0, le=1)
    """The chance that a value is off by up to a factor of 10."""
    failures: Number = Field(default=0.0, ge=0, le=1)
    """The chance that a call fails."""
    ripple: Number = Field(default=0.0, ge=0, le=1)
    """The amplitude, as a share of the value, of an error that repeats at the same point."""
    ripple_wavelength: Number | None = Field(default=None, gt=0)
    """The ripple's wavelength, which is about 0.02 by default."""
    failure_region: Number = Field(default=0.0, ge=0, lt=1)
    """The share of the way from start to minimum that a ball of failing calls blocks."""

    @model_validator(mode="after")
    def _wavelength_of_a_ripple(self) -> Self:
        if self.ripple_wavelength and not self.ripple:
            raise Mistake("Set 'ripple' too, which is the amplitude.", "ripple_wavelength")
        return self


def _design(name: Any) -> str:
    if not isinstance(name, str) or name not in DESIGNS:
        raise Mistake(f"Unknown design {name!r}. {suggest(str(name), DESIGNS)}")
    return name


def _train(value: Any) -> Size:
    return values.size(value, "per_input", 2, MOST_POINTS)


def _test(value: Any) -> int:
    is_none = value is None or value in (0, "none", "None")
    return 0 if is_none else values.whole_number(value, 2, MOST_POINTS)


def _budget(value: Any) -> Size:
    budget = values.size(value, "gradients", 1, MOST_CALLS)
    if budget.listed:
        raise Mistake("Give one budget. The results hold the best value after every smaller one.")
    return budget


class ExperimentEntry(Section):
    problems: Annotated[dict[str, ProblemEntry], labelled(ProblemEntry)]
    models: Annotated[dict[str, MethodEntry], labelled(MethodEntry)] = {}
    solvers: Annotated[dict[str, MethodEntry], labelled(MethodEntry)] = {}
    seeds: Seeds = ()
    """A count or a list. The default is the study's."""
    noise: NoiseEntry = NoiseEntry()
    design: Annotated[str, read_by(_design, Literal[tuple(DESIGNS)])] = "maximin_lhs"
    train: Annotated[Size | None, read_by(_train, int | PerInput | list[int | PerInput])] = None
    """Training points; a list gives learning curves. The default is 10 per input, or all rows."""
    test: Annotated[int | None, read_by(_test, int | Literal["none"] | None)] = None
    """Test points, or none to cross-validate. The default is 2000 for built-in problems only."""
    budget: Annotated[Size, read_by(_budget, int | dict[Literal["gradients"], int])] = Size(
        (100,), proportional=True
    )
    """Calls for each run. {gradients: 100}, the default, is 100 × (inputs + 1)."""
    score_calls: ScoreCalls = 3
    """Fresh calls that score the returned point on a function or a command."""

    @model_validator(mode="after")
    def _fits_or_optimises(self) -> Self:
        if self.models and self.solvers:
            raise Mistake("An experiment has models or solvers, not both. Make two.", "solvers")
        if not self.models and not self.solvers:
            raise Mistake("An experiment needs 'models' or 'solvers'.")
        for key in ["budget", "score_calls"] if self.models else ["design", "train", "test"]:
            if key in self.model_fields_set:
                other = "solvers" if self.models else "models"
                raise Mistake(f"'{key}' applies only to an experiment with {other}.", key)
        return self


class StudyEntry(Section):
    experiments: Annotated[dict[str, ExperimentEntry], labelled(ExperimentEntry)]
    seeds: Seeds = ()
    """A count or a list. The default is 10, or 1 where a function or a command is called."""
    timeout: Number = Field(default=DEFAULT_TIMEOUT, gt=0)
    """Seconds that a trial may go without a fit ending or a call returning."""
    memory: Memory = None
    """The most that one trial's process may hold, such as 4GB."""

    def seeds_of(self, entry: ExperimentEntry) -> Sequence[int]:
        is_costly = any(each.is_costly(label) for label, each in entry.problems.items())
        return entry.seeds or self.seeds or range(1 if is_costly else 10)


def json_schema() -> dict[str, Any]:
    """For editors."""
    about = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Study"}
    return StudyEntry.model_json_schema(schema_generator=_WithoutDefaults) | about


class _WithoutDefaults(GenerateJsonSchema):
    """Defaults are held in the form that the program uses, not as a study would write them."""

    def default_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])


def parse(source: StudyFile) -> StudyEntry:
    try:
        return StudyEntry.model_validate(source.data)
    except ValidationError as error:
        raise source.error(*map(_as_mistake, error.errors())) from None


def _as_mistake(error: Any) -> Mistake:
    place, cause = error["loc"], error.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        return cause.under(*place)
    if error["type"] == "missing":
        return Mistake(f"The key '{place[-1]}' is missing.", *place[:-1])
    wanted = "Expected 'name: value' pairs" if error["type"] == "dict_type" else error["msg"]
    return Mistake(f"{wanted}, not {values.shown(error['input'])}.", *place)
