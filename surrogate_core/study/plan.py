"""From a validated study to its keyed tasks.

A key hashes all that determines a result and nothing else: no label, no position in the file.
"""

from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import product

from surrogate_core.study.block import Block, Case, digest
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.study import FitExperiment, Method, RunExperiment, Study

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
        code = [block.code for block in (*self.designs, *self.work)]
        return digest(self.study.path.stem, self.study.text, code, version("surrogate-core")).hex()


def make_plan(study: Study) -> Plan:
    return Plan(
        study,
        [
            _plan_fits(part) if isinstance(part, FitExperiment) else _plan_runs(part)
            for part in study.experiments
        ],
    )


def _plan_runs(experiment: RunExperiment) -> ExperimentPlan:
    cases = [
        Case(
            {
                "problem": problem,
                "seed": seed,
                "noise": experiment.noise,
                "budget": experiment.calls(problem),
            },
            {},
        )
        for problem, seed in product(experiment.problems.values(), experiment.seeds)
    ]
    trials = {
        label: _method_block(f"{experiment.name}/{label}", _RUN, method, cases)
        for label, method in experiment.methods.items()
    }
    return ExperimentPlan(experiment, trials)


def _plan_fits(experiment: FitExperiment) -> ExperimentPlan:
    train, test = _design_blocks(experiment)
    fit_cases, validation_cases = [], []
    for index, (case, key) in enumerate(zip(train.cases, train.keys, strict=True)):
        names = {"problem": case.arguments["problem"], "seed": case.arguments["seed"]}
        inputs = {"train": key, "test": test.keys[index // len(experiment.train.counts)]}
        fit_cases.append(Case(names | {"kept_predictions": KEPT_PREDICTIONS}, inputs))
        validation_cases.append(Case(names, {"train": key}))

    plan = ExperimentPlan(experiment, {}, {}, {"train": train, "test": test})
    for label, method in experiment.methods.items():
        name = f"{experiment.name}/{label}"
        plan.trials[label] = _method_block(name, _FIT, method, fit_cases)
        if method.setting_count > 1:
            plan.validations[label] = _method_block(
                f"{name} (cross-validation)", _CROSS_VALIDATE, method, validation_cases
            )
    return plan


def _design_blocks(experiment: FitExperiment) -> tuple[Block, Block]:
    train, test = [], []
    for problem, seed in product(experiment.problems.values(), experiment.seeds):
        names = {"problem": problem, "seed": seed}
        train += [Case(names | {"points": n}, {}) for n in experiment.training_points(problem)]
        test.append(Case(names | {"points": experiment.test}, {}))

    # Library versions are left out: upgrading SciPy must not replace a stored design.
    code = digest(fingerprint(_module(_DESIGN)).sources)
    training = {"purpose": "train", "design": experiment.design, "noise": experiment.noise}
    testing = {"purpose": "test", "design": TEST_DESIGN, "noise": {}}
    return (
        Block(f"{experiment.name}/training designs", _DESIGN, code, train, [training]),
        Block(f"{experiment.name}/test designs", _DESIGN, code, test, [testing]),
    )


def _method_block(name: str, function: str, method: Method, cases: list[Case]) -> Block:
    # The numerical libraries count even where a plug-in reaches them only through another.
    modules = (_module(function), _module(method.target), "numpy", "scipy")
    code = digest(*map(fingerprint, modules))
    variations = [{"target": method.target, "settings": each} for each in method.settings()]
    return Block(name, function, code, cases, variations, method.target)


def _module(target: str) -> str:
    return target.partition(":")[0]
