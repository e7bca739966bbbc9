"""Loading a study: from its file to a checked `Study`."""

import math
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from surrogate_core.core.method import Kind
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import look_beside
from surrogate_core.designs.adaptive.batches import DEFAULT_PARALLEL
from surrogate_core.problems.registry import SUITES
from surrogate_core.study.file import schema
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.resolving.methods import resolve_method
from surrogate_core.study.resolving.problems import resolve_problem
from surrogate_core.study.resolving.simulators import StudyContext
from surrogate_core.study.resolving.suitability import check_fits, check_runs
from surrogate_core.study.resolving.variants import MOST_PROBLEMS, with_noise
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
    _require_within_limits(source, parsed, list(map(_problem_count, parsed.experiments.values())))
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
    _require_within_limits(source, parsed, [len(each.problems) for each in experiments])
    return Study(path, source.text, parsed.timeout, parsed.memory, tuple(experiments))


def _problem_count(entry: schema.ExperimentEntry) -> int:
    """Return the number of problems, with a plug-in suite as one, before anything is expanded."""
    return _noise_count(entry) * sum(
        (len(problem.output) or len(SUITES.get(problem.use or label, [label])))
        * problem.setting_count
        for label, problem in entry.problems.items()
    )


def _noise_count(entry: schema.ExperimentEntry) -> int:
    return math.prod(len(each) for _, each in entry.noise if isinstance(each, Sequence))


def _require_within_limits(
    source: StudyFile, parsed: schema.StudyEntry, problems: list[int]
) -> None:
    """Raise InputError if the study is too large, with so many problems in each experiment."""
    trials = 0
    for (name, entry), count in zip(parsed.experiments.items(), problems, strict=True):
        settings = sum(each.setting_count for each in (entry.models or entry.solvers).values())
        sizes = len(entry.train.counts) if entry.train else 1
        trials += count * len(parsed.seeds_of(entry)) * sizes * settings
        if count > MOST_PROBLEMS:
            message = f"This makes {count:,} problems; the limit is {MOST_PROBLEMS:,}."
            raise source.error(Mistake(message, "experiments", name, "problems"))
    if trials > MOST_TRIALS:
        message = f"This makes {trials:,} trials; the limit is {MOST_TRIALS:,}."
        raise source.error(Mistake(message, "experiments"))


def _experiment(
    name: str, entry: schema.ExperimentEntry, seeds: Sequence[int], context: StudyContext
) -> FitExperiment | RunExperiment:
    problems, entries = _problems(entry, context)
    with chdir(context.folder):  # plug-ins find their files there, as they do in a trial
        methods = _methods(entry, context.folder)
    common = (name, problems, methods, seeds, entry.noise.levels)
    if entry.solvers:
        runs = RunExperiment(
            *common, entry.budget, entry.parallel, entry.asynchronous, entry.warm_start
        )
        check_runs(runs, entries)
        return runs
    parallel = entry.parallel if "parallel" in entry.model_fields_set else DEFAULT_PARALLEL
    fits = FitExperiment(*common, entry.design, entry.train, entry.test, parallel)
    check_fits(fits, entries)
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
        if len(problems) + len(members) * _noise_count(entry) > MOST_PROBLEMS:
            raise Mistake(f"An experiment has at most {MOST_PROBLEMS:,} problems.", "problems")
        for name, member in members.items():
            variants = with_noise(name, member, entry.noise.levels)
            # A repeat would count twice as evidence.
            if member.identity in seen or not problems.keys().isdisjoint(variants):
                twice = seen.get(member.identity, name)
                raise Mistake(f"'{twice}' is in this experiment twice.", "problems", label)
            problems |= variants
            entries |= dict.fromkeys(variants, label)
            seen[member.identity] = name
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
