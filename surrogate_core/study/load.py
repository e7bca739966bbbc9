"""From a file to a validated study."""

import math
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from surrogate_core.problems.registry import SUITES
from surrogate_core.study.file import schema
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.resolving.methods import Kind, resolve_method
from surrogate_core.study.resolving.problems import resolve_problem
from surrogate_core.study.resolving.simulators import Setting
from surrogate_core.study.resolving.suitability import check_fits, check_runs
from surrogate_core.study.study import FitExperiment, Method, RunExperiment, Study, plugin_folder
from surrogate_core.trials.plugins import look_beside
from surrogate_core.trials.subject import Subject

MOST_TRIALS = 10_000_000


def load_study(path: Path, out: Path = Path()) -> Study:
    """Raises InputError, naming the line and the cause. Simulators keep their calls in `out`."""
    source = StudyFile(path)
    parsed = schema.parse(source)
    trials = sum(_trial_count(each, parsed.seeds_of(each)) for each in parsed.experiments.values())
    if trials > MOST_TRIALS:
        message = f"This makes {trials:,} trials; the limit is {MOST_TRIALS:,}."
        raise source.error(Mistake(message, "experiments"))
    setting = Setting(path, plugin_folder(path), out.absolute(), parsed.timeout)
    look_beside(setting.folder)

    experiments, mistakes = [], []
    for name, entry in parsed.experiments.items():
        try:
            experiments.append(_experiment(name, entry, parsed.seeds_of(entry), setting))
        except Mistake as mistake:
            mistakes.append(mistake.under("experiments", name))
    if mistakes:
        raise source.error(*mistakes)

    return Study(path, source.text, parsed.timeout, parsed.memory, tuple(experiments))


def _trial_count(entry: schema.ExperimentEntry, seeds: Sequence[int]) -> int:
    """Known before any plug-in is imported or any range expanded."""
    problems = sum(
        len(problem.output) or len(SUITES.get(problem.use or label, [label]))
        for label, problem in entry.problems.items()
    )
    methods = (entry.models or entry.solvers).values()
    settings = sum(math.prod(map(len, method.sweep.values())) for method in methods)
    return problems * len(seeds) * (len(entry.train.counts) if entry.train else 1) * settings


def _experiment(
    name: str, entry: schema.ExperimentEntry, seeds: Sequence[int], setting: Setting
) -> FitExperiment | RunExperiment:
    problems, entries = _problems(entry, setting)
    with chdir(setting.folder):  # plug-ins find their files there, as they do in a trial
        methods = _methods(entry, setting.folder)
    noise = {kind: level for kind, level in entry.noise.model_dump().items() if level}
    common = (name, problems, methods, seeds, noise)
    if entry.solvers:
        check_runs(runs := RunExperiment(*common, budget=entry.budget), entries)
        return runs
    check_fits(fits := FitExperiment(*common, entry.design, entry.train, entry.test), entries)
    return fits


def _problems(
    entry: schema.ExperimentEntry, setting: Setting
) -> tuple[dict[str, Subject], dict[str, str]]:
    """By label: each problem, and the entry that it comes from."""
    problems: dict[str, Subject] = {}
    entries: dict[str, str] = {}
    seen: dict[str | bytes, str] = {}
    for label, problem in entry.problems.items():
        try:
            members = resolve_problem(label, problem, entry.score_calls or 0, setting)
        except Mistake as mistake:
            raise mistake.under("problems", label) from None
        for name, member in members.items():
            # A repeat would count twice as evidence.
            identity = member if isinstance(member, str) else member.identity
            if identity in seen or name in problems:
                twice = member if isinstance(member, str) else seen.get(identity, name)
                raise Mistake(f"'{twice}' is in this experiment twice.", "problems", label)
            problems[name], entries[name], seen[identity] = member, label, name
    return problems, entries


def _methods(entry: schema.ExperimentEntry, folder: str) -> dict[str, Method]:
    kind: Kind = "model" if entry.models else "solver"
    methods = {}
    for label, method in (entry.models or entry.solvers).items():
        try:
            methods[label] = resolve_method(label, method, kind, folder)
        except Mistake as mistake:
            raise mistake.under(f"{kind}s", label) from None
    return methods
