"""Finding a study's problems: built-in ones, tables, functions and commands."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from scipy.optimize import LinearConstraint

from surrogate_core.core.constraints import Ball, Simplex
from surrogate_core.core.errors import suggest
from surrogate_core.core.problem import Problem
from surrogate_core.core.space import ProjectionCode, Space
from surrogate_core.core.targets import module_of
from surrogate_core.problems.registry import PROBLEMS, SUITES
from surrogate_core.sources.simulator.source import SimulatorSource
from surrogate_core.sources.table.table import Table
from surrogate_core.study.file import problem_schema as schema
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.resolving.simulators import StudyContext, resolve_simulator
from surrogate_core.study.resolving.targets import imported_function


def resolve_problem(
    label: str, entry: schema.ProblemEntry, score_calls: int, context: StudyContext
) -> dict[str, Problem]:
    """Return the problems that one entry stands for, by label. Mistakes are placed within it."""
    if isinstance(entry, schema.BuiltInEntry):
        return _built_in(label, entry, context.folder)
    if isinstance(entry, schema.TableEntry):
        found = [table.problem for table in _tables(entry, context.study.parent)]
    else:
        calls = score_calls if entry.score_calls is None else entry.score_calls
        source = SimulatorSource(resolve_simulator(label, entry, context), calls)
        posed = _posed(Problem(Space(tuple(entry.bounds)), source), entry, context.folder)
        found = [replace(posed, output=name) for name in entry.output or [None]]
    labels = [f"{label}.{name}" for name in entry.output] if len(found) > 1 else [label]
    return dict(zip(labels, found, strict=True))


def _built_in(label: str, entry: schema.BuiltInEntry, folder: str) -> dict[str, Problem]:
    use, is_plain = entry.use or label, entry.model_fields_set <= {"use"}
    place = ["use"] if entry.use else []
    if use in SUITES:
        if not is_plain:
            raise Mistake("A suite's problems come as they are. Name one problem instead.", *place)
        return {member: PROBLEMS[member].problem for member in SUITES[use]}
    if use not in PROBLEMS:
        hint = suggest(use, [*SUITES, *PROBLEMS]) or "`surrogate list` shows them all."
        own = ' For your own, write table, command or use: "module:function".'
        raise Mistake(f"Unknown problem {use!r}. {hint}{own}", *place)
    standard = PROBLEMS[use].problem
    if not is_plain and standard.space.constraints:
        raise Mistake(f"'{use}' has its own constraints, and comes as it is.", *place)
    if entry.bounds and len(entry.bounds) != (inputs := standard.space.inputs):
        raise Mistake(f"'{use}' has {inputs} inputs, not {len(entry.bounds)}.", "bounds")
    return {label: standard if is_plain else _posed(standard, entry, folder)}


def _tables(entry: schema.TableEntry, folder: Path) -> list[Table]:
    from surrogate_core.sources.table.reading import read_tables  # slow to load

    path = folder / entry.table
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


def _posed(base: Problem, entry: schema.CallableEntry, folder: str) -> Problem:
    """Return the problem with the bounds, start, constraints and minimum that an entry gives it."""
    names, start = tuple(entry.bounds) or base.space.names, base.space.start
    bounds, sets = tuple(entry.bounds.values()) or base.space.bounds, entry.constraints
    if entry.x0 is not None:
        start = _vector(entry.x0, names, None, "x0")
        for name, value, (low, high) in zip(names, start, bounds or (), strict=False):
            if not low <= value <= high:
                raise Mistake(
                    f"{name} = {value:g} is outside its bounds, {low:g} to {high:g}.", "x0"
                )

    projection = None
    if target := sets.projection:
        imported_function(target, folder, "constraints", "projection")
        projection = ProjectionCode(target, fingerprint(module_of(target), folder=folder).version)
    minimum = math.nan if entry.bounds or sets.model_fields_set else base.minimum
    try:
        space = Space(names, bounds, start, tuple(_constraints(sets, names)), projection)
        space.starting_point(base.source.stream, 0)
    except Mistake:
        raise
    except Exception as error:  # the user's projection may raise anything
        raise Mistake(str(error) or repr(error), "constraints") from None
    return Problem(space, base.source, None, minimum if entry.minimum is None else entry.minimum)


def _constraints(
    sets: schema.ConstraintsEntry, names: Sequence[str]
) -> Iterator[LinearConstraint | Ball]:
    for index, row in enumerate(sets.linear):
        yield LinearConstraint(
            _vector(row.coefficients, names, 0.0, "constraints", "linear", index),
            next(limit for limit in (row.equals, row.min, -math.inf) if limit is not None),
            next(limit for limit in (row.equals, row.max, math.inf) if limit is not None),
        )
    if sets.ball:
        yield Ball(_vector(sets.ball.centre, names, None, "constraints", "ball"), sets.ball.radius)
    if sets.simplex is not None:
        yield Simplex(len(names), sets.simplex)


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
