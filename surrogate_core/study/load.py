"""Loading a study: from its file to a checked `Study`."""

import math
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from surrogate_core.core.method import Kind
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import look_beside
from surrogate_core.problems.registry import SUITES
from surrogate_core.study.file import schema
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.resolving.methods import resolve_method
from surrogate_core.study.resolving.problems import resolve_problem
from surrogate_core.study.resolving.simulators import StudyContext
from surrogate_core.study.resolving.suitability import check_fits, check_runs
from surrogate_core.study.study import (
    ConfiguredMethod,
    FitExperiment,
    RunExperiment,
    Study,
    plugin_folder,
)

MOST_TRIALS = 10_000_000


def load_study(path: Path, out: Path = Path()) -> Study:
    """Return the study, whose simulators keep their calls in `out`, or raise InputError."""
    source = StudyFile(path)
    parsed = schema.parse(source)
    trials = sum(_trial_count(each, parsed.seeds_of(each)) for each in parsed.experiments.values())
    if trials > MOST_TRIALS:
        message = f"This makes {trials:,} trials; the limit is {MOST_TRIALS:,}."
        raise source.error(Mistake(message, "experiments"))
    context = StudyContext(path, plugin_folder(path), out.absolute(), parsed.timeout)
    look_beside(context.folder)

    experiments, mistakes = [], []
    for name, entry in parsed.experiments.items():
        try:
            experiments.append(_experiment(name, entry, parsed.seeds_of(entry), context))
        except Mistake as mistake:
            mistakes.append(mistake.under("experiments", name))
    if mistakes:
        raise source.error(*mistakes)

    return Study(path, source.text, parsed.timeout, parsed.memory, tuple(experiments))


def _trial_count(entry: schema.ExperimentEntry, seeds: Sequence[int]) -> int:
    """Return the number of trials, before any plug-in is imported or any range expanded."""
    problems = sum(
        len(problem.output) or len(SUITES.get(problem.use or label, [label]))
        for label, problem in entry.problems.items()
    )
    methods = (entry.models or entry.solvers).values()
    settings = sum(math.prod(map(len, method.sweep.values())) for method in methods)
    return problems * len(seeds) * (len(entry.train.counts) if entry.train else 1) * settings


def _experiment(
    name: str, entry: schema.ExperimentEntry, seeds: Sequence[int], context: StudyContext
) -> FitExperiment | RunExperiment:
    problems, entries = _problems(entry, context)
    with chdir(context.folder):  # plug-ins find their files there, as they do in a trial
        methods = _methods(entry, context.folder)
    noise = {kind: level for kind, level in entry.noise.model_dump().items() if level}
    common = (name, problems, methods, seeds, noise)
    if entry.solvers:
        runs = RunExperiment(
            *common, entry.budget, entry.parallel, entry.asynchronous, entry.warm_start
        )
        check_runs(runs, entries)
        return runs
    check_fits(fits := FitExperiment(*common, entry.design, entry.train, entry.test), entries)
    return fits


def _problems(
    entry: schema.ExperimentEntry, context: StudyContext
) -> tuple[dict[str, Problem], dict[str, str]]:
    """Return, by label, each problem and the entry that it comes from."""
    problems: dict[str, Problem] = {}
    entries: dict[str, str] = {}
    seen: dict[bytes, str] = {}
    for label, problem in entry.problems.items():
        try:
            members = resolve_problem(label, problem, entry.score_calls or 0, context)
        except Mistake as mistake:
            raise mistake.under("problems", label) from None
        for name, member in members.items():
            # A repeat would count twice as evidence.
            if member.identity in seen or name in problems:
                twice = seen.get(member.identity, name)
                raise Mistake(f"'{twice}' is in this experiment twice.", "problems", label)
            problems[name], entries[name], seen[member.identity] = member, label, name
    return problems, entries


def _methods(entry: schema.ExperimentEntry, folder: str) -> dict[str, ConfiguredMethod]:
    kind: Kind = "model" if entry.models else "solver"
    methods = {}
    for label, method in (entry.models or entry.solvers).items():
        try:
            methods[label] = resolve_method(label, method, kind, folder)
        except Mistake as mistake:
            raise mistake.under(f"{kind}s", label) from None
    return methods
