"""Finding a study's problems: built-in ones, suites, tables, functions and commands."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint

from surrogate_core.core import arithmetic
from surrogate_core.core.constraints import Ball, Simplex
from surrogate_core.core.errors import suggest
from surrogate_core.core.limits import read_limits
from surrogate_core.core.problem import Problem
from surrogate_core.core.space import ProjectionCode, Space
from surrogate_core.core.targets import module_of
from surrogate_core.problems.registry import PROBLEMS, SUITES
from surrogate_core.sources.simulator.source import SimulatorSource
from surrogate_core.sources.table.table import Table
from surrogate_core.study.file import problem_schema as schema
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.settings_schema import SettingsEntry
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.registry import OUR_SUITES, Suite, registered_suites
from surrogate_core.study.resolving.simulators import StudyContext, resolve_simulator
from surrogate_core.study.resolving.suites import suite_problems
from surrogate_core.study.resolving.targets import imported_function
from surrogate_core.study.resolving.variants import as_coordinates, labelled, settings_of

SIGNS = {"min": 1, "max": -1}


def resolve_problem(
    label: str, entry: schema.ProblemEntry, score_calls: int, context: StudyContext
) -> dict[str, Problem]:
    """Return the problems that one entry stands for, by label. Mistakes are placed within it."""
    if isinstance(entry, schema.SuiteEntry):
        return suite_problems(label, Suite(entry.suite), entry, context.folder)
    if isinstance(entry, schema.BuiltInEntry):
        return _built_in(label, entry, context.folder)
    if isinstance(entry, schema.TableEntry):
        _refuse_settings("A table", entry)
        tables = _tables(entry, context.study.parent)
        found = [replace(table.problem, sign=SIGNS[entry.goal]) for table in tables]
        return dict(zip(labels_of(label, entry), found, strict=True))
    calls = score_calls if entry.score_calls is None else entry.score_calls
    problems = {}
    for swept in settings_of(entry):
        source = SimulatorSource(resolve_simulator(label, entry, swept, context), calls)
        posed = _posed(Problem(Space(tuple(entry.bounds)), source), entry, context.folder)
        posed = replace(posed, derived=_derived(entry, posed.space))
        for name, output in zip(labels_of(label, entry), entry.output or [None], strict=True):
            about = as_coordinates(swept) | {"function": name}
            problems[labelled(name, swept)] = replace(posed, output=output, coordinates=about)
    return problems


def labels_of(label: str, entry: schema.ProblemEntry) -> list[str]:
    """Return the label of each of an entry's outputs, without the settings of any sweep."""
    return [f"{label}.{name}" for name in entry.output] if len(entry.output) > 1 else [label]


def _refuse_settings(what: str, entry: SettingsEntry) -> None:
    for section in entry.model_fields_set & {"params", "sweep"}:
        raise Mistake(f"{what} has no settings. A function, a command or a suite may.", section)


def _built_in(label: str, entry: schema.BuiltInEntry, folder: str) -> dict[str, Problem]:
    use, is_plain = entry.use or label, entry.model_fields_set <= {"use", "params", "sweep"}
    place = ["use"] if entry.use else []
    if use in SUITES or use in PROBLEMS:
        _refuse_settings(f"'{use}'", entry)
    elif suite := OUR_SUITES.get(use) or registered_suites().get(use):
        if not is_plain:
            raise Mistake("A suite's problems come as they are, under 'params' and 'sweep'.")
        return suite_problems(use, suite, entry, folder)
    if use in SUITES:
        if not is_plain:
            raise Mistake("A suite's problems come as they are. Name one problem instead.", *place)
        return {
            member: replace(PROBLEMS[member].problem, coordinates={"suite": use})
            for member in SUITES[use]
        }
    if use not in PROBLEMS:
        known = [*SUITES, *registered_suites(), *PROBLEMS]
        hint = suggest(use, known) or "`surrogate list` shows them all."
        own = ' For your own, write table, command or use: "module:function".'
        raise Mistake(f"Unknown problem {use!r}. {hint}{own}", *place)
    standard = PROBLEMS[use].problem
    if not is_plain and (standard.space.constraints or standard.limits or standard.space.types):
        raise Mistake(f"'{use}' has its own constraints, and comes as it is.", *place)
    if entry.constraints.outputs:
        raise Mistake(f"'{use}' has one output, which is its value.", "constraints", "outputs")
    if entry.bounds and len(entry.bounds) != (inputs := standard.space.inputs):
        raise Mistake(f"'{use}' has {inputs} inputs, not {len(entry.bounds)}.", "bounds")
    return {label: standard if is_plain else _posed(standard, entry, folder)}


def _tables(entry: schema.TableEntry, folder: Path) -> list[Table]:
    from surrogate_core.sources.table.reading import read_tables  # slow to load

    path = folder / entry.table
    if not path.is_file():
        nearby = [each.name for each in path.parent.glob("*.*")]
        raise Mistake(f"There is no file {path}. {suggest(path.name, nearby)}", "table")
    for name in set(entry.categories) - set(entry.inputs):
        raise Mistake(f"'{name}' is not an input. {suggest(name, entry.inputs)}", "categories")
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
        entry.categories,
    )


def _posed(base: Problem, entry: schema.CallableEntry, folder: str) -> Problem:
    """Return the problem with the bounds, start, constraints and minimum that an entry gives it."""
    space, sets = Space.of(entry.bounds) if entry.bounds else base.space, entry.constraints
    start = base.space.start if entry.x0 is None else _start(entry.x0, space)
    space = space.started_at(start)
    if start is None and not space.is_bounded:
        raise Mistake("With an infinite bound, solvers need a start. Give 'x0'.", "bounds")
    projection = None
    if target := sets.projection:
        imported_function(target, folder, "constraints", "projection")
        projection = ProjectionCode(target, fingerprint(module_of(target), folder=folder).version)
    try:
        convex = tuple(_constraints(sets, space.names))
        space = replace(space, constraints=convex, projection_code=projection)
        space.starting_point(base.source.stream, 0)
    except Mistake:
        raise
    except Exception as error:  # the user's projection may raise anything
        raise Mistake(str(error) or repr(error), "constraints") from None
    rows = [
        each.A if isinstance(each, LinearConstraint) else [space.is_category] for each in convex
    ]
    if any(np.any(np.asarray(each)[:, space.is_category]) for each in rows):
        raise Mistake("A category has no number for a constraint to limit.", "constraints")
    limits = [each for name, given in sets.outputs.items() for each in read_limits(name, given)]
    for name in (each.output for each in limits if each.output in space.names):
        raise Mistake(f"'{name}' is an input. Limit it under 'bounds'.", "constraints", "outputs")
    minimum, sign = _minimum(base, entry), SIGNS[entry.goal]
    return Problem(space, base.source, None, minimum, sign=sign, limits=tuple(sorted(limits)))


def _minimum(base: Problem, entry: schema.CallableEntry) -> float:
    """Return the known best value, negated if the goal is max, or NaN."""
    key, other = ("minimum", "maximum")[:: SIGNS[entry.goal]]
    if getattr(entry, other) is not None:
        raise Mistake(f"The goal is {entry.goal}, so a known best value is its '{key}'.", other)
    if (given := getattr(entry, key)) is not None:
        return SIGNS[entry.goal] * float(given)
    is_changed = entry.bounds or entry.constraints.model_fields_set or entry.goal == "max"
    return math.nan if is_changed else base.minimum


def _start(given: dict[str, Any] | list[Any], space: Space) -> tuple[float, ...]:
    ranges = dict(zip(space.names, space.bounds or (), strict=False))
    if isinstance(given, dict):  # a fixed input need not be named
        fixed = {name: low for name, (low, high) in ranges.items() if low == high}
        given = {name: space.type_of[name].value(low) for name, low in fixed.items()} | given
    start = []
    for name, value in zip(space.names, _vector(given, space.names, None, "x0"), strict=True):
        kind, (low, high) = space.type_of[name], ranges.get(name, (-math.inf, math.inf))
        if isinstance(value, str) and not kind.choices:
            raise Mistake(f"{name} must be a number, not {value!r}.", "x0")
        try:
            start.append(number := kind.number(value))
        except ValueError as error:
            raise Mistake(f"{name}: {error}", "x0") from None
        if not low <= number <= high:
            raise Mistake(f"{name} = {number:g} is outside its bounds, {low:g} to {high:g}.", "x0")
        if kind.integer and not number.is_integer():
            raise Mistake(f"{name} = {number:g} is not a whole number.", "x0")
    return tuple(start)


def _derived(entry: schema.SimulatorEntry, space: Space) -> tuple[tuple[str, str], ...]:
    later = list(entry.derived)
    for name, formula in entry.derived.items():
        if name in space.names or not name.isidentifier():
            raise Mistake("Give a name of letters and digits that no input has.", "derived", name)
        for used in arithmetic.names_in(formula):
            if used in later:
                raise Mistake(
                    f"A formula can use only those above it, not '{used}'.", "derived", name
                )
            if used in space.names and space.type_of[used].choices:
                raise Mistake(f"'{used}' is a category, and has no number.", "derived", name)
        later.remove(name)
    return tuple(entry.derived.items())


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
    given: dict[str, Any] | list[Any],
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
