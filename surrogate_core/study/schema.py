"""The keys of a study file, and the form of each."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from surrogate_core.errors import suggest
from surrogate_core.problems.designs import DESIGNS
from surrogate_core.study import values
from surrogate_core.study.source import Mistake, Source
from surrogate_core.study.values import Size

MOST_POINTS = 100_000
MOST_CALLS = 10_000_000
DEFAULT_TIMEOUT = 3600.0

Number = Annotated[float, BeforeValidator(lambda value: values.number(value))]
Seeds = Annotated[Sequence[int], PlainValidator(values.seeds)]
Entries = BeforeValidator(values.entries)


class Section(BaseModel):
    """A mapping with known keys. Left blank, it takes its defaults."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        keys = list(cls.model_fields)
        if data is None:
            return {}
        if not isinstance(data, dict):
            raise Mistake(
                f"Expected 'key: value' pairs here ({', '.join(keys)}), not {values.shown(data)}."
            )
        values.refuse_unknown_keys(data, keys)
        return data


class ProblemEntry(Section):
    use: str | None = None


class MethodEntry(Section):
    use: str | None = None
    params: Annotated[dict[str, Any], BeforeValidator(lambda v: {} if v is None else v)] = {}
    sweep: dict[str, Annotated[Sequence[Any], PlainValidator(values.swept_values)]] = {}
    depends: Annotated[tuple[str, ...], PlainValidator(values.file_names)] = ()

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
    absolute: Number = Field(default=0.0, ge=0)
    outliers: Number = Field(default=0.0, ge=0, le=1)
    failures: Number = Field(default=0.0, ge=0, le=1)
    ripple: Number = Field(default=0.0, ge=0, le=1)
    failure_region: Number = Field(default=0.0, ge=0, lt=1)


def _design(name: Any) -> str:
    if not isinstance(name, str) or name not in DESIGNS:
        raise Mistake(f"Unknown design {name!r}. {suggest(str(name), DESIGNS)}")
    return name


def _train(value: Any) -> Size:
    return values.size(value, "per_input", 2, MOST_POINTS)


def _test(value: Any) -> int:
    return values.whole_number(value, 2, MOST_POINTS)


def _budget(value: Any) -> Size:
    budget = values.size(value, "gradients", 1, MOST_CALLS)
    if budget.listed:
        raise Mistake("Give one budget. The results hold the best value after every smaller one.")
    return budget


class ExperimentEntry(Section):
    problems: Annotated[dict[str, ProblemEntry], Entries]
    models: Annotated[dict[str, MethodEntry], Entries] = {}
    solvers: Annotated[dict[str, MethodEntry], Entries] = {}
    seeds: Seeds = ()
    noise: NoiseEntry = NoiseEntry()
    design: Annotated[str, PlainValidator(_design)] = "maximin_lhs"
    train: Annotated[Size, PlainValidator(_train)] = Size((10,), proportional=True)
    test: Annotated[int, PlainValidator(_test)] = 2000
    budget: Annotated[Size, PlainValidator(_budget)] = Size((100,), proportional=True)

    @model_validator(mode="after")
    def _fits_or_optimises(self) -> Self:
        if self.models and self.solvers:
            raise Mistake("An experiment has models or solvers, not both. Make two.", "solvers")
        if not self.models and not self.solvers:
            raise Mistake("An experiment needs 'models' or 'solvers'.")
        for key in ["budget"] if self.models else ["design", "train", "test"]:
            if key in self.model_fields_set:
                other = "solvers" if self.models else "models"
                raise Mistake(f"'{key}' applies only to an experiment with {other}.", key)
        return self


class StudyEntry(Section):
    experiments: Annotated[dict[str, ExperimentEntry], Entries]
    seeds: Seeds = range(10)
    timeout: Number = Field(default=DEFAULT_TIMEOUT, gt=0)
    memory: Annotated[int | None, PlainValidator(values.memory)] = None


def parse(source: Source) -> StudyEntry:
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
