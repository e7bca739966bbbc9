"""The building blocks of the schema: mappings with known keys, and values with several forms."""

import math
from collections.abc import Callable, Sized
from typing import Annotated, Any, ClassVar, Union

import pydantic
from pydantic import BaseModel, BeforeValidator, ConfigDict, GetPydanticSchema, PlainValidator

from surrogate_core.study.file import values
from surrogate_core.study.file.reader import Mistake

# pydantic puts the name of a union's form in an error's path. This mark tells it from a key.
FORM = "\0"


def read_by(reader: Callable[[Any], Any], written_as: Any) -> PlainValidator:
    """Return a validator that calls `reader`. The JSON Schema shows the type `written_as`."""
    return PlainValidator(reader, json_schema_input_type=written_as)


def one_of(form_of: Callable[[Any], str], forms: dict[str, Any]) -> GetPydanticSchema:
    """Return a validator for a union of `forms`, of which `form_of(value)` names the one to use.

    A plain union would try every form, and report the mistakes of them all.
    """
    tagged = tuple(Annotated[form, pydantic.Tag(FORM + name)] for name, form in forms.items())
    discriminator = pydantic.Discriminator(lambda value: FORM + form_of(value))
    union = Annotated[Union[tagged], discriminator]  # type: ignore[valid-type]  # noqa: UP007
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(union))


def either(container: type, form: Any, otherwise: Any, name: str = "this") -> GetPydanticSchema:
    """Return a validator that reads a `container` as `form`, and any other value as `otherwise`."""
    forms = {name: form, "": otherwise}
    return one_of(lambda value: name if isinstance(value, container) else "", forms)


def one_or_more(item: Any) -> BeforeValidator:
    """Return a validator that takes a single item for a list of one."""
    return BeforeValidator(values.as_list, json_schema_input_type=item | list[item])


def labelled(entry: Any) -> BeforeValidator:
    """Return a validator for entries by label, which may also be written as a list or one name."""
    mapping = dict[str, entry | None]
    forms = str | mapping | list[str | mapping]
    return BeforeValidator(values.entries, json_schema_input_type=forms)


def filled(container: type[Sized], message: str, most: float = math.inf) -> BeforeValidator:
    """Return a validator that raises `message` unless it gets a container of 1 to `most` items."""

    def check(value: Any) -> Any:
        if not isinstance(value, container) or not 0 < len(value) <= most:
            raise Mistake(message)
        return value

    return BeforeValidator(check)


def count(least: int, most: int) -> PlainValidator:
    """Return a validator for a whole number from `least` to `most`."""
    return read_by(lambda value: values.whole_number(value, least, most), int)


Number = Annotated[float, BeforeValidator(values.number)]
Positive = Annotated[float, pydantic.Field(gt=0), BeforeValidator(values.number)]
Memory = Annotated[int | None, read_by(values.memory, str)]
File = Annotated[str, BeforeValidator(values.file_name)]
Files = Annotated[tuple[File, ...], one_or_more(str)]


class Section(BaseModel):
    """A section is a mapping with known keys. If it is left blank, it takes its defaults."""

    model_config: ClassVar[ConfigDict] = {"extra": "forbid", "use_attribute_docstrings": True}

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict | None):
            keys = ", ".join(cls.known_keys())
            raise Mistake(f"Expected 'key: value' pairs here ({keys}), not {values.shown(data)}.")
        values.refuse_unknown_keys(data or {}, cls.known_keys())
        return data or {}

    @classmethod
    def known_keys(cls) -> list[str]:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        return sorted(keys, key=lambda key: key != "use")
