"""The schema of fixed and swept settings, which methods and problems share."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from surrogate_core.study.file import section, values
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.section import Section, read_by

_NO_SWEEP = "This sweep is empty or names no setting. Write {setting: values}, or remove it."
IntOrFloat = Annotated[float, read_by(values.number, float)]


class RangeEntry(Section):
    """Evenly spaced values for a swept setting."""

    start: IntOrFloat = Field(alias="from")
    """The first value."""
    to: IntOrFloat
    """The end of the range. It is included if a step lands on it."""
    step: IntOrFloat
    """The difference between one value and the next."""

    def expanded(self) -> Sequence[float]:
        return values.swept_range(self.start, self.to, self.step)


SweptRange = Annotated[RangeEntry, AfterValidator(RangeEntry.expanded)]
SweptList = Annotated[Any, read_by(values.swept_list, list[Any])]
Swept = Annotated[Sequence[Any], section.either(dict, SweptRange, SweptList, "a range")]


class SettingsEntry(Section):
    """The keys that give settings."""

    params: Annotated[dict[str, Any], BeforeValidator(lambda v: {} if v is None else v)] = {}
    """The settings that are the same in every trial."""
    sweep: Annotated[dict[str, Swept], section.filled(dict, _NO_SWEEP)] = {}
    """The settings to try in every combination. Each takes a list or a range {from, to, step}."""

    @property
    def setting_count(self) -> int:
        return math.prod(map(len, self.sweep.values()))

    @model_validator(mode="after")
    def _fixed_or_swept(self) -> Self:
        for name in self.sweep:
            if name in self.params:
                raise Mistake(f"'{name}' is under both params and sweep. Keep one.", "sweep", name)
        return self
