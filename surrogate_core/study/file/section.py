"""What the study file's mappings have in common."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, model_validator

from surrogate_core.study.file import values
from surrogate_core.study.file.reader import Mistake


def read_by(reader: Callable[[Any], Any], written_as: Any) -> PlainValidator:
    """`written_as` is the type that the JSON Schema shows."""
    return PlainValidator(reader, json_schema_input_type=written_as)


def labelled(entry: type) -> BeforeValidator:
    mapping = dict[str, entry | None]  # type: ignore[valid-type]
    forms = str | mapping | list[str | mapping]
    return BeforeValidator(values.entries, json_schema_input_type=forms)


def count(least: int, most: int) -> PlainValidator:
    return read_by(lambda value: values.whole_number(value, least, most), int)


Number = Annotated[float, BeforeValidator(lambda value: values.number(value))]
Memory = Annotated[int | None, read_by(values.memory, str)]
Files = Annotated[tuple[str, ...], read_by(values.file_names, str | list[str])]


class Section(BaseModel):
    """A mapping with known keys. Left blank, it takes its defaults."""

    model_config: ClassVar[ConfigDict] = {"extra": "forbid", "use_attribute_docstrings": True}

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
