"""Reads a study's YAML into plain values, and remembers the line that each came from."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from surrogate_core.core.errors import InputError

Place = tuple[str | int, ...]  # the keys and list positions that lead to a value

MOST_BYTES = 1_000_000
MOST_VALUES = 200_000  # after aliases are expanded
DEEPEST = 30

_PLAIN = ("str", "int", "float", "bool", "null")
_TAG = "tag:yaml.org,2002:"
# ruamel.yaml takes some of YAML 1.2's exponents, such as .5e3, for text.
_EXPONENT_FORM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


class Mistake(ValueError):
    """A mistake is something wrong in a study, with the keys that lead to it."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place: Place = place

    def under(self, *outer: str | int) -> "Mistake":
        """Return the same mistake, with these outer keys put before its own."""
        return Mistake(str(self), *outer, *self.place)


class StudyFile:
    """A study file holds the text of a study, and in `data` its values as dicts and lists."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = self._read()
        self._yaml = YAML(typ="safe", pure=True)
        self._lines: dict[Place, int] = {}
        self._shortcuts: dict[Place, Place] = {}
        self._values = 0
        root = self._parse()
        if root is None:
            raise InputError(f"{path}: The study is empty. `surrogate init` writes a starter.")
        self.data = self._plain(root, ())

    def error(self, *mistakes: Mistake) -> InputError:
        """Return an error that gives the file, the line and the cause of up to ten mistakes."""
        found = sorted((self._line_of(mistake.place), _worded(mistake)) for mistake in mistakes)
        return InputError("\n".join(str(self._error_at(*each)) for each in found[:10]))

    def _line_of(self, named: Place) -> int:
        """Return the line of a place or, if it is not in the file, of the nearest one around it."""
        place: Place = ()
        for key in named:
            place = self._shortcuts.get((*place, key), (*place, key))
        while place and place not in self._lines:
            place = place[:-1]
        return self._lines.get(place, 1)

    def _error_at(self, line: int, message: str) -> InputError:
        lines = self.text.split("\n")
        shown = lines[line - 1].strip()[:160] if line <= len(lines) else ""
        quote = f"\n    {line} | {shown}" if shown and shown.isprintable() else ""
        return InputError(f"{self.path}, line {line}: {message}{quote}")

    def _read(self) -> str:
        try:
            if self.path.stat().st_size > MOST_BYTES:
                raise InputError(f"{self.path}: A study file holds at most {MOST_BYTES:,} bytes.")
            return self.path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise InputError(f"{self.path}: Cannot read the study: {error.strerror}.") from None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.path}, line {line}: This is not UTF-8 text. Save the file as UTF-8."
            ) from None

    def _parse(self) -> Node | None:
        try:
            # Text pasted from a web page brings no-break spaces, which look like spaces.
            return self._yaml.compose(self.text.replace("\N{NO-BREAK SPACE}", " "))
        except MarkedYAMLError as error:
            message = f"This is not valid YAML: {error.problem}."
            if "'\\t'" in message:
                message += " Use spaces, not tabs."
            elif message.endswith(("got '['.", "got '{'.")):
                message += ' Put text with brackets in quotes, as in "speed [m/s]".'
            elif error.context and error.context_mark:
                message += f" Seen {error.context}, from line {error.context_mark.line + 1}."
            raise self._error_at(error.problem_mark.line + 1, message) from None
        except ReaderError as error:
            line = self.text.count("\n", 0, error.position) + 1
            message = f"This holds the control character {error.character:#04x}. Save it as UTF-8."
            raise self._error_at(line, message) from None
        except RecursionError:
            raise InputError(f"{self.path}: Values nest more than {DEEPEST} deep.") from None

    def _plain(self, node: Node, place: Place) -> Any:
        """Return a YAML node as plain values, and note the lines of all that it holds."""
        line = node.start_mark.line + 1
        self._lines.setdefault(place, line)
        self._values += 1
        if self._values > MOST_VALUES or len(place) > DEEPEST:
            raise self._error_at(
                line,
                f"With its aliases expanded, a study holds at most {MOST_VALUES:,} values, "
                f"nested at most {DEEPEST} deep.",
            )
        kind = str(node.tag).removeprefix(_TAG)
        if isinstance(node, MappingNode) and kind == "map":
            return self._mapping(node, place)
        if isinstance(node, SequenceNode) and kind == "seq":
            return self._sequence(node, place)
        if isinstance(node, ScalarNode) and kind in _PLAIN and place[-2:-1] == ("choices",):
            return node.value  # as it is spelt: the aerofoil 0012 is not 12, nor is 1.10 1.1
        if isinstance(node, ScalarNode) and kind in ("str", "timestamp"):
            unquoted_number = node.style is None and _EXPONENT_FORM.fullmatch(node.value)
            return float(node.value) if unquoted_number else node.value
        if isinstance(node, ScalarNode) and kind in _PLAIN:
            try:
                return self._yaml.constructor.construct_object(node)
            except (ValueError, LookupError):
                raise self._error_at(line, f"{node.value[:40]!r} is not a valid {kind}.") from None
        raise self._error_at(line, f"The YAML tag {kind} is not supported. Put text in quotes.")

    def _sequence(self, node: Node, place: Place) -> list[Any]:
        items = [self._plain(item, (*place, index)) for index, item in enumerate(node.value)]
        # A list of entries is shorthand for a mapping, so its items are also known by name.
        for index, (item, item_node) in enumerate(zip(items, node.value, strict=True)):
            if isinstance(item, dict):
                self._shortcuts.update({(*place, key): (*place, index, key) for key in item})
            elif isinstance(item, str):
                self._lines.setdefault((*place, item), item_node.start_mark.line + 1)
        return items

    def _mapping(self, node: Node, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        first_lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise self._error_at(line, "A key must be plain text.")
            if key in first_lines:
                raise self._error_at(
                    line, f"Duplicate key '{key}': it is already on line {first_lines[key]}."
                )
            first_lines[key] = self._lines[(*place, key)] = line
            own[key] = self._plain(value_node, (*place, key))

        inherited = own.pop("<<", [])
        for parent in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(parent, dict):
                raise self._error_at(first_lines["<<"], "Only mappings can be merged with <<.")
            own |= {key: value for key, value in parent.items() if key not in own}
        return own


def _worded(mistake: Mistake) -> str:
    trail = ".".join(key for key in mistake.place if isinstance(key, str))
    return f"{trail}: {mistake}" if trail else str(mistake)
