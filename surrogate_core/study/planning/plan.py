"""The plan of a study: all its tasks, each with a key.

A key hashes all that determines a result and nothing else: no label, no position in the file.
"""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import Any

from surrogate_core.core.digests import digest
from surrogate_core.core.method import Method
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import module_of
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.planning.block import Block, Case, Origin, Product
from surrogate_core.study.study import (
    TEST_DESIGN,
    ConfiguredMethod,
    FitExperiment,
    RunExperiment,
    Study,
)
from surrogate_core.trials.sampling import Sampling

KEPT_PREDICTIONS = 100

_DESIGN = "surrogate_core.trials.design:make_design"
_SAMPLE = "surrogate_core.trials.adaptive_design:sample"
_ADAPTIVE_DESIGN = "surrogate_core.trials.adaptive_design:make_adaptive_design"
_CALL = "surrogate_core.trials.call:make_call"
_CALL_AT = "surrogate_core.trials.call:call_at"
_FIT = "surrogate_core.trials.fit:fit_and_score"
_CROSS_VALIDATE = "surrogate_core.trials.fit:cross_validate"
_FINAL_FIT = "surrogate_core.final_model.task:fit_final_model"
_RUN = "surrogate_core.trials.run:run_solver"


@dataclass(frozen=True)
class ExperimentPlan:
    """An experiment's blocks, by method. Their cases run over problem, seed and training size."""

    experiment: FitExperiment | RunExperiment
    trials: dict[str, Block]
    validations: dict[str, Block] = field(default_factory=dict)  # where a setting must be picked
    designs: dict[str, Block] = field(default_factory=dict)  # "train" and "test"
    calls: list[Block] = field(default_factory=list)  # the points of simulators' designs

    @property
    def trial_count(self) -> int:
        return sum(map(len, self.trials.values()))


@dataclass(frozen=True)
class Plan:
    """A study with the blocks of all its experiments."""

    study: Study
    experiments: list[ExperimentPlan]

    @property
    def calls(self) -> list[Block]:
        return [block for part in self.experiments for block in part.calls]

    @property
    def designs(self) -> list[Block]:
        return [block for part in self.experiments for block in part.designs.values()]

    @property
    def work(self) -> list[Block]:
        """The blocks that can run once the designs are made."""
        return [
            block
            for part in self.experiments
            for block in (*part.trials.values(), *part.validations.values())
        ]

    @cached_property
    def name(self) -> str:
        """A digest that changes whenever the stored results would."""
        code = [block.origin.code.version for block in (*self.designs, *self.work)]
        problems = [
            (each, _code_of(each), each.source.notice)
            for part in self.study.experiments
            for each in part.problems.values()
        ]
        study = self.study.path.stem, self.study.text, problems
        return digest(study, code, version("surrogate-core")).hex()


def make_plan(study: Study) -> Plan:
    planners: dict[type, Any] = {FitExperiment: _plan_fits, RunExperiment: _plan_runs}
    return Plan(study, [planners[type(part)](part, study.folder) for part in study.experiments])


def _plan_runs(experiment: RunExperiment, folder: str) -> ExperimentPlan:
    def case(problem: Problem, seed: int) -> Case:
        size = {"budget": experiment.calls(problem), "parallel": experiment.parallel}
        if experiment.asynchronous and experiment.parallel > 1 and problem.source.is_costly:
            size["asynchronous"] = True
        if experiment.warm_start:
            size["warm_start"] = True
        return _case(problem, seed, noise=problem.noise, **size)

    cases = Product(case, list(experiment.problems.values()), experiment.seeds)
    trials = {
        label: Block(
            _origin(f"{experiment.name}/{label}", _RUN, method, folder),
            cases,
            _settings(method),
            tuple(experiment.calls_at_once(each, method.method) for each in experiment.problems),
            passes_code=bool(experiment.simulated),
        )
        for label, method in experiment.methods.items()
    }
    return ExperimentPlan(experiment, trials)


def _plan_fits(experiment: FitExperiment, folder: str) -> ExperimentPlan:
    problems, sizes = list(experiment.problems.values()), range(len(experiment.sizes.counts))
    tested = {each: row for row, each in enumerate(filter(experiment.test_points, problems))}
    points = {each: experiment.training_points(each) for each in problems}
    (train, test), calls = _design_blocks(experiment, points), _call_blocks(experiment)
    if experiment.is_adaptive:
        train, sampling = _adaptive_blocks(experiment, points)
        calls += sampling
    places = Product(lambda *place: place, problems, range(len(experiment.seeds)), sizes)

    def validation_case(index: int) -> Case:
        problem, seed, size = places[index]
        arguments = {"problem": problem.source.stream, "seed": experiment.seeds[seed]}
        if problem.source.rows:
            arguments["rows"] = points[problem][size]
        nested = {} if problem in tested else {"nested": True}
        return Case(arguments | nested, {"train": train.key(index)})

    def fit_case(index: int) -> Case:
        (arguments, inputs, _), (problem, seed, _) = validation_case(index), places[index]
        if not arguments.pop("nested", False):
            inputs["test"] = test.key(tested[problem] * len(experiment.seeds) + seed)
        return Case(arguments | {"kept_predictions": KEPT_PREDICTIONS}, inputs)

    fit_cases = Product(fit_case, range(len(places)))
    validation_cases = Product(validation_case, range(len(places)))
    designs = {"train": train, "test": test} if tested else {"train": train}
    plan = ExperimentPlan(experiment, {}, {}, designs, calls)
    for label, method in experiment.methods.items():
        origin = _origin(f"{experiment.name}/{label}", _FIT, method, folder)
        settings = _settings(method)
        plan.trials[label] = Block(origin, fit_cases, settings)
        if method.setting_count > 1:
            name = f"{origin.name} (cross-validation)"
            origin = origin._replace(name=name, function=_CROSS_VALIDATE)
            plan.validations[label] = Block(origin, validation_cases, settings)
    return plan


def _case(problem: Problem, seed: int, **further: Any) -> Case:
    return Case({"problem": problem, "seed": seed} | further, {}, _code_of(problem))


def _code_of(problem: Problem) -> bytes:
    return _module_version(type(problem.source).__module__)


@cache
def _module_version(module: str) -> bytes:
    return digest(fingerprint(module).sources)


def _design_origin(name: str, function: str) -> Origin:
    # Library versions are left out: upgrading SciPy must not replace a stored design.
    return Origin(name, function, None, fingerprint(module_of(function))._replace(libraries={}))


@cache
def call_origin(runs: str) -> Origin:
    """Return the origin of the calls that the runs of the block with this name hand to workers."""
    return _design_origin(f"{runs} (calls)", _CALL_AT)


def _design_blocks(
    experiment: FitExperiment, train: dict[Problem, list[int]]
) -> tuple[Block, Block]:
    def block(name: str, sizes: dict[Problem, list[int]], count: int, **variation: Any) -> Block:
        def case(problem: Problem, seed: int, size: int) -> Case:
            points = problem.source.rows or sizes[problem][size]
            noise = problem.noise if variation["purpose"] == "train" else {}
            return _case(problem, seed, points=points, noise=noise)

        origin = _design_origin(f"{experiment.name}/{name}", _DESIGN)
        cases = Product(case, list(sizes), experiment.seeds, range(count))
        return Block(origin, cases, Product(lambda: variation))

    test = {each: [points] for each in train if (points := experiment.test_points(each))}
    design, count = experiment.design, len(experiment.sizes.counts)
    return (
        block("training designs", train, count, purpose="train", design=design),
        block("test designs", test, 1, purpose="test", design=TEST_DESIGN),
    )


def _adaptive_blocks(
    experiment: FitExperiment, train: dict[Problem, list[int]]
) -> tuple[Block, list[Block]]:
    """Return the training designs, and the tasks that first make the calls of simulators' ones."""
    blocks, keys = list[Block](), dict[tuple[Any, int], bytes]()
    for samplings in experiment.costly_samplings:
        label = next(k for k, p in experiment.problems.items() if p is samplings[0].problems[0])
        simulator = (problem := experiment.simulated[label]).source.simulator
        origin = _design_origin(f"{experiment.name}/{simulator.label} (adaptive design)", _SAMPLE)
        cases = Product(partial(_sampling_case, problem), samplings)
        width = min(experiment.parallel, simulator.max_parallel or experiment.parallel)
        blocks.append(block := Block(origin, cases, Product(dict), (width,)))
        keys |= {(each.problems, each.seed): block.key(k) for k, each in enumerate(samplings)}

    def case(problem: Problem, seed: int, size: int) -> Case:
        sampling = experiment.sampling(problem, seed)._replace(points=train[problem][size])
        key = keys.get((sampling.problems, seed))
        found = _sampling_case(problem, sampling, column=sampling.problems.index(problem))
        return found._replace(inputs={"sampled": key} if key else {})

    origin = _design_origin(f"{experiment.name}/training designs", _ADAPTIVE_DESIGN)
    cases = Product(case, list(train), experiment.seeds, range(len(experiment.sizes.counts)))
    return Block(origin, cases, Product(dict)), blocks


def _sampling_case(problem: Problem, sampling: Sampling, **further: Any) -> Case:
    return Case({"sampling": sampling} | further, {}, _code_of(problem))


def _call_blocks(experiment: FitExperiment) -> list[Block]:
    def case(problem: Problem, purpose: str, design: str, seed: int, point: int) -> Case:
        return _case(problem, seed, purpose=purpose, design=design, point=point)

    blocks = []
    for problem in experiment.simulated.values():
        source = replace(problem.source, score_calls=0)
        origin = _design_origin(f"{experiment.name}/{source.simulator.label} (calls)", _CALL)
        any_output = Problem(replace(problem.space, start=None), source)
        for purpose, design, points in experiment.designs_of(problem):
            cases = Product(
                partial(case, any_output, purpose, design), experiment.seeds, range(points)
            )
            blocks.append(Block(origin, cases, Product(dict)))
    return blocks


def _origin(name: str, function: str, method: ConfiguredMethod, folder: str) -> Origin:
    # The numerical libraries count even where a plug-in reaches them only through another.
    modules = (module_of(function), module_of(target := method.method.target), "numpy", "scipy")
    code = fingerprint(*modules, folder=folder, depends=method.depends)
    return Origin(name, function, target, code)


def final_fit_origin(experiment: FitExperiment, label: str, target: str, folder: str) -> Origin:
    """Return the origin of a chosen model's fits to all the data. It may be a merged one."""
    merged = ConfiguredMethod(target, Method(target, "model"), {}, {}, ())
    method = experiment.methods.get(label, merged)
    return _origin(f"{experiment.name}/{label} (final fit)", _FINAL_FIT, method, folder)


def _settings(method: ConfiguredMethod) -> Product[dict[str, Any]]:
    def variation(*values: Any) -> dict[str, Any]:
        swept = dict(zip(method.sweep, values, strict=True))
        return {"target": method.method.target, "settings": method.params | swept}

    return Product(variation, *method.sweep.values())
