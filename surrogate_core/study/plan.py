"""From a validated study to its keyed tasks.

A key hashes all that determines a result and nothing else: no label, no position in the file.
"""

from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from typing import Any

from surrogate_core.study.block import Block, Case, Origin, Product
from surrogate_core.study.digests import digest
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.study import FitExperiment, Method, RunExperiment, Study
from surrogate_core.trials.plugins import module_of

KEPT_PREDICTIONS = 100
TEST_DESIGN = "maximin_lhs"  # fixed, so that training designs compare on the same test points

_DESIGN = "surrogate_core.trials.design:make_design"
_FIT = "surrogate_core.trials.fit:fit_and_score"
_CROSS_VALIDATE = "surrogate_core.trials.fit:cross_validate"
_RUN = "surrogate_core.trials.run:run_solver"


@dataclass(frozen=True)
class ExperimentPlan:
    """Blocks by method label. Their cases run over problem, then seed, then training size."""

    experiment: FitExperiment | RunExperiment
    trials: dict[str, Block]
    validations: dict[str, Block] = field(default_factory=dict)  # where a setting must be picked
    designs: dict[str, Block] = field(default_factory=dict)  # "train" and "test"

    @property
    def trial_count(self) -> int:
        return sum(map(len, self.trials.values()))


@dataclass(frozen=True)
class Plan:
    study: Study
    experiments: list[ExperimentPlan]

    @property
    def designs(self) -> list[Block]:
        return [block for part in self.experiments for block in part.designs.values()]

    @property
    def work(self) -> list[Block]:
        """All that can run once the designs are made."""
        return [
            block
            for part in self.experiments
            for block in (*part.trials.values(), *part.validations.values())
        ]

    @cached_property
    def name(self) -> str:
        """Changes whenever the stored results would."""
        code = [block.origin.code.version for block in (*self.designs, *self.work)]
        return digest(self.study.path.stem, self.study.text, code, version("surrogate-core")).hex()


def make_plan(study: Study) -> Plan:
    return Plan(
        study,
        [
            _plan_fits(part, study.folder)
            if isinstance(part, FitExperiment)
            else _plan_runs(part, study.folder)
            for part in study.experiments
        ],
    )


def _plan_runs(experiment: RunExperiment, folder: str) -> ExperimentPlan:
    def case(problem: str, seed: int) -> Case:
        conditions = {"noise": experiment.noise, "budget": experiment.calls(problem)}
        return Case({"problem": problem, "seed": seed} | conditions, {})

    cases = Product(case, list(experiment.problems.values()), experiment.seeds)
    trials = {
        label: Block(
            _origin(f"{experiment.name}/{label}", _RUN, method, folder), cases, _settings(method)
        )
        for label, method in experiment.methods.items()
    }
    return ExperimentPlan(experiment, trials)


def _plan_fits(experiment: FitExperiment, folder: str) -> ExperimentPlan:
    train, test = _design_blocks(experiment)

    def validation_case(index: int) -> Case:
        design = train.cases[index].arguments
        names = {"problem": design["problem"], "seed": design["seed"]}
        return Case(names, {"train": train.key(index)})

    def fit_case(index: int) -> Case:
        names, inputs = validation_case(index)
        inputs["test"] = test.key(index // len(experiment.train.counts))
        return Case(names | {"kept_predictions": KEPT_PREDICTIONS}, inputs)

    fit_cases = Product(fit_case, range(len(train.cases)))
    validation_cases = Product(validation_case, range(len(train.cases)))
    plan = ExperimentPlan(experiment, {}, {}, {"train": train, "test": test})
    for label, method in experiment.methods.items():
        origin = _origin(f"{experiment.name}/{label}", _FIT, method, folder)
        settings = _settings(method)
        plan.trials[label] = Block(origin, fit_cases, settings)
        if method.setting_count > 1:
            name = f"{origin.name} (cross-validation)"
            origin = origin._replace(name=name, function=_CROSS_VALIDATE)
            plan.validations[label] = Block(origin, validation_cases, settings)
    return plan


def _design_blocks(experiment: FitExperiment) -> tuple[Block, Block]:
    # Library versions are left out: upgrading SciPy must not replace a stored design.
    code = fingerprint(module_of(_DESIGN))._replace(libraries={})

    def block(name: str, sizes: dict[str, list[int]], **variation: Any) -> Block:
        def case(problem: str, seed: int, size: int) -> Case:
            return Case({"problem": problem, "seed": seed, "points": sizes[problem][size]}, {})

        each_size = range(len(next(iter(sizes.values()))))
        origin = Origin(f"{experiment.name}/{name}", _DESIGN, None, code)
        cases = Product(case, list(sizes), experiment.seeds, each_size)
        return Block(origin, cases, Product(lambda: variation))

    train = {name: experiment.training_points(name) for name in experiment.problems.values()}
    test = {name: [experiment.test] for name in train}
    design, noise = experiment.design, experiment.noise
    return (
        block("training designs", train, purpose="train", design=design, noise=noise),
        block("test designs", test, purpose="test", design=TEST_DESIGN, noise={}),
    )


def _origin(name: str, function: str, method: Method, folder: str) -> Origin:
    # The numerical libraries count even where a plug-in reaches them only through another.
    modules = (module_of(function), module_of(method.target), "numpy", "scipy")
    code = fingerprint(*modules, folder=folder, depends=method.depends)
    return Origin(name, function, method.target, code)


def _settings(method: Method) -> Product[dict[str, Any]]:
    def variation(*values: Any) -> dict[str, Any]:
        swept = dict(zip(method.sweep, values, strict=True))
        return {"target": method.target, "settings": method.params | swept}

    return Product(variation, *method.sweep.values())
