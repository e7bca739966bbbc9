"""Finding a study's problems: built-in ones, tables, functions and commands."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surrogate_core.core.errors import suggest
from surrogate_core.problems.registry import PROBLEMS, SUITES
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.table.table import Table
from surrogate_core.study.file.problem_schema import KEYS, ProblemEntry
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.resolving.simulators import Setting, resolve_simulator
from surrogate_core.study.resolving.targets import imported_function
from surrogate_core.trials.plugins import module_of
from surrogate_core.trials.run import starting_point
from surrogate_core.trials.subject import Posed, Subject


def resolve_problem(
    label: str, entry: ProblemEntry, score_calls: int, setting: Setting
) -> dict[str, Subject]:
    """The problems that one entry stands for, by label. Mistakes are placed relative to it."""
    kind = entry.kind(label)
    for key in sorted(entry.model_fields_set - KEYS[kind]):
        owners = " or ".join(other for other, keys in KEYS.items() if key in keys)
        raise Mistake(f"'{key}' is for {owners}, and this is {kind}.", key)
    if kind == "a built-in problem":
        return _built_in(label, entry, setting.folder)

    for key in ["inputs", "output"] if kind == "a table" else ["bounds"]:
        if not getattr(entry, key):
            raise Mistake(f"The key '{key}' is missing: {kind} needs it.")
    found: Sequence[Subject]
    if kind == "a table":
        found = _tables(entry, setting.study.parent)
    else:
        posed = _posed(resolve_simulator(label, entry, setting), entry, setting.folder)
        calls = score_calls if entry.score_calls is None else entry.score_calls
        found = [replace(posed, output=name, score_calls=calls) for name in entry.output or [None]]
    labels = [f"{label}.{name}" for name in entry.output] if len(found) > 1 else [label]
    return dict(zip(labels, found, strict=True))


def _built_in(label: str, entry: ProblemEntry, folder: str) -> dict[str, Subject]:
    use, is_plain = entry.use or label, entry.model_fields_set <= {"use"}
    place = ["use"] if entry.use else []
    if use in SUITES:
        if not is_plain:
            raise Mistake("A suite's problems come as they are. Name one problem instead.", *place)
        return {member: member for member in SUITES[use]}
    if use not in PROBLEMS:
        hint = suggest(use, [*SUITES, *PROBLEMS]) or "`surrogate list` shows them all."
        own = ' For your own, write table, command or use: "module:function".'
        raise Mistake(f"Unknown problem {use!r}. {hint}{own}", *place)
    if not is_plain and PROBLEMS[use].constraints:
        raise Mistake(f"'{use}' has its own constraints, and comes as it is.", *place)
    return {label: use if is_plain else _posed(use, entry, folder)}


def _tables(entry: ProblemEntry, folder: Path) -> list[Table]:
    from surrogate_core.sources.table.reading import read_tables  # slow to load

    path = folder / str(entry.table)
    if not path.is_file():
        nearby = [each.name for each in path.parent.glob("*.*")]
        raise Mistake(f"There is no file {path}. {suggest(path.name, nearby)}", "table")
    if both := set(entry.failure_codes) & set(entry.real_values):
        raise Mistake(f"{min(both):g} is under 'failure_codes' too. Choose one.", "real_values")
    return read_tables(
        path,
        entry.inputs,
        entry.output,
        entry.group,
        entry.sheet,
        entry.decimal,
        entry.failure_codes,
        entry.real_values,
    )


def _posed(source: Simulator | str, entry: ProblemEntry, folder: str) -> Posed:
    names, bounds = tuple(entry.bounds), tuple(entry.bounds.values()) or None
    start, minimum, sets = None, math.nan, entry.constraints
    if isinstance(source, str):
        base = PROBLEMS[source]
        if names and len(names) != base.inputs:
            raise Mistake(f"'{source}' has {base.inputs} inputs, not {len(names)}.", "bounds")
        names = names or tuple(f"x{number + 1}" for number in range(base.inputs))
        bounds, start = bounds or base.bounds, base.start
        minimum = minimum if entry.bounds or sets.model_fields_set else base.minimum
    if entry.x0 is not None:
        start = _vector(entry.x0, names, None, "x0")
        for name, value, (low, high) in zip(names, start, bounds or (), strict=False):
            if not low <= value <= high:
                raise Mistake(
                    f"{name} = {value:g} is outside its bounds, {low:g} to {high:g}.", "x0"
                )

    linear = tuple(
        (
            _vector(row.coefficients, names, 0.0, "constraints", "linear", index),
            next(limit for limit in (row.equals, row.min, -math.inf) if limit is not None),
            next(limit for limit in (row.equals, row.max, math.inf) if limit is not None),
        )
        for index, row in enumerate(sets.linear)
    )
    balls = tuple(
        (_vector(ball.centre, names, None, "constraints", "ball"), ball.radius)
        for ball in filter(None, [sets.ball])
    )
    projection = None
    if target := sets.projection:
        imported_function(target, folder, "constraints", "projection")
        projection = target, fingerprint(module_of(target), folder=folder).version
    minimum = minimum if entry.minimum is None else entry.minimum
    shape = linear, balls, sets.simplex, projection
    posed = Posed(source, names, bounds, start, None, 0, *shape, minimum)
    try:
        starting_point(posed, 0)
    except Exception as error:  # the user's projection may raise anything
        raise Mistake(str(error) or repr(error), "constraints") from None
    return posed


def _vector(
    given: dict[str, float] | list[float],
    names: Sequence[str],
    default: float | None,
    *place: str | int,
) -> tuple[float, ...]:
    if isinstance(given, list):
        if len(given) != len(names):
            raise Mistake(f"Give {len(names)} numbers, for {', '.join(names)}.", *place)
        return tuple(given)
    for name in given:
        if name not in names:
            raise Mistake(f"There is no input {name!r}. {suggest(name, names)}", *place)
    if default is None and (missing := [name for name in names if name not in given]):
        raise Mistake(f"This lacks a value for {', '.join(missing)}.", *place)
    return tuple(given.get(name, default or 0.0) for name in names)
