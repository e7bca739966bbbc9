"""The finding for each of a user's own problems: the best design, or the best model's error."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from surrogate_core.analysis.adaptive_designs import outcomes
from surrogate_core.analysis.best_design import BestDesign, best_returned
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import at_largest_size
from surrogate_core.analysis.measures import Measure, precisely
from surrogate_core.analysis.model_selection import ModelSelector
from surrogate_core.analysis.picked_fits import PickedFit, picked_fits
from surrogate_core.analysis.wording import counted, percentage, rounded, three_digits
from surrogate_core.core.inputs import written
from surrogate_core.final_model.recipe import COLUMNS
from surrogate_core.results.fitted_models import Models, StoredModel
from surrogate_core.sources.facts import ProblemFacts

ON_A_BOUND = 1e-9  # of the input's range
MOST_OUTPUTS = 20
MOST_INPUTS = 3
LOW_COVERAGE = 0.85
FOLDS_OVERSTATE = "On an adaptive design, folds tend to overstate the error."


class Finding(NamedTuple):
    """What the report says first about one problem."""

    problem: str
    headline: str
    values: dict[str, dict[str, str]]  # under a heading such as "Inputs", each name's value
    notes: list[str]


def findings(comparison: Comparison, models: Models) -> list[Finding]:
    problems = [name for name, facts in comparison.facts.items() if facts.is_own]
    if not problems:
        return []
    if comparison.is_fit:
        return list(_chosen_models(comparison, problems, models))
    return list(_best_designs(comparison, problems))


def _best_designs(comparison: Comparison, problems: list[str]) -> Iterator[Finding]:
    runs = next(iter(comparison.experiment.minimised.values()))
    budgets, references = runs.budget.to_series(), runs.f_reference.to_series()
    for problem, design in best_returned(comparison.experiment, problems).items():
        facts, measure = comparison.facts[problem], comparison.measures[problem]
        output, value = facts.output or "value", precisely(design.value, measure.descent)
        limited = dict(_limits(design, facts))
        others = [name for name in design.outputs if name not in (facts.output, *limited)]
        values = {
            "Inputs": dict(_inputs(design, facts)),
            "Limits": limited,
            "Other outputs": {n: precisely(design.outputs[n]) for n in others[:MOST_OUTPUTS]},
        }
        seed = f" with seed {design.seed}" * (runs.sizes["seed"] > 1)
        notes = [f"{design.found_by} found it{seed}, {_spending(design, budgets[problem])}."]
        headline = f"The best design found for {problem} has {output} = {value}."
        if design.feasible:
            notes += _caveats(design.value, facts, measure, references[problem])
        else:
            headline = f"No design found for {problem} keeps the limits. The nearest has "
            headline += f"{output} = {value}, and is no solution."
        if (more := len(others) - MOST_OUTPUTS) > 0:
            notes.append(f"trials.csv has {counted(more, 'more output')}.")
        yield Finding(problem, headline, {key: each for key, each in values.items() if each}, notes)


def _caveats(
    value: float, facts: ProblemFacts, measure: Measure, reference: float
) -> Iterator[str]:
    """Yield caveats on the best value. `reference` is the optimum, or else the best call."""
    value, optimum = facts.sign * value, f"{facts.goal}imum"
    low, below = ("low", "below") if facts.sign > 0 else ("high", "above")
    if not facts.has_known_minimum:
        yield f"No {optimum} is known, so {low}er values may exist."
        if measure.differences(np.array([value]), np.array([reference])).any():
            yield (
                f"One call gave {measure.written(reference)}, but no run was scored so {low}: that "
                "was noise, or its solver returned another point."
            )
    elif not measure.is_error:
        yield (
            f"That is {below} the stated {optimum}, {facts.sign * reference:.6g}, so the runs are "
            "compared by value, and none counts as solved."
        )


def _inputs(design: BestDesign, facts: ProblemFacts) -> Iterator[tuple[str, str]]:
    """Yield each input with its value, which has every digit if rounding could break a limit."""
    space, is_exact = facts.space, bool(facts.limits) or facts.has_constraints
    for position, (name, value) in enumerate(design.items()):
        low, high = space.bounds[position] if space.bounds else (-math.inf, math.inf)
        if isinstance(value, str) or low == high:
            yield name, written(value) + " (fixed)" * (low == high)
            continue
        slack = ON_A_BOUND * (high - low) if high - low < math.inf else 0.0
        slack = ON_A_BOUND * value if space.is_log[position] else slack
        side = "lower" if value <= low + slack else "upper" if value >= high - slack else ""
        digits = repr(value) if is_exact else precisely(value, high - low)
        yield name, digits + f" ({side} bound)" * bool(side)


def _limits(design: BestDesign, facts: ProblemFacts) -> Iterator[tuple[str, str]]:
    """Yield each limited output with its value, its limits and its margins."""
    for name, limits in groupby(facts.limits, lambda limit: limit.output):
        value, parts = design.outputs.get(name, math.nan), []
        for limit in limits:
            margin = limit.margin(value)
            state = f"margin {margin:.3g}" if margin >= 0 else f"BROKEN by {-margin:.3g}"
            parts.append(
                f"at {'most' if limit.side == 'max' else 'least'} {limit.bound:g}, {state}"
            )
        yield name, f"{precisely(value)} ({'; '.join(parts)})"


def _spending(design: BestDesign, budget: int) -> str:
    if design.calls is not None and design.calls < budget:
        return f"in {design.calls:,} of the {counted(budget, 'call')} allowed"
    return f"and its budget of {counted(budget, 'call')} ran out"


def _chosen_models(
    comparison: Comparison, problems: list[str], models: Models
) -> Iterator[Finding]:
    fits = {
        label: picked_fits(at_largest_size(comparison.contenders[label]), comparison.is_compared)
        for label in comparison.labels
    }
    selector, sampled = ModelSelector(comparison.experiment), outcomes(comparison.experiment)
    for problem in filter(comparison.cases.__contains__, problems):
        facts, label = comparison.facts[problem], comparison.leader(problem)
        fit, nrmse = fits[label][problem,], comparison.medians.loc[problem, label]
        if not math.isfinite(fit.rmse):
            continue
        where = "separate test points" if facts.test_points else "held-out folds"
        share = f"{rounded(100 * nrmse)}%" if nrmse >= 1e-4 else "under 0.01%"
        notes = [
            f"That is in the output's units, on {where}, and is {share} of the output's standard "
            f"deviation. The largest error is {three_digits(fit.max_error)}."
        ]
        notes += ["It predicts no better than the output's mean would."] * bool(nrmse >= 1)
        notes += _fit_caveats(fit, facts)
        if problem in sampled:
            notes += [FOLDS_OVERSTATE] * (not facts.test_points) + [*sampled[problem].sentences()]
        if stored := models.get(problem):
            notes += _about_final_fit(stored)
        elif selector.states_own_error(problem):
            notes.append("Predictions come from a refit to all the data, with its own RMSE.")
        headline = f"The chosen model for {problem} is {label}, with an RMSE of "
        yield Finding(problem, f"{headline}{three_digits(fit.rmse)}.", {}, notes)


def _about_final_fit(model: StoredModel) -> Iterator[str]:
    """Yield the error of the model that is handed out, if it differs, and what matters to it."""
    recipe, fit, effects, _ = model
    points = counted(len(recipe.y), "point")
    if not (fit and effects):
        yield f"Its fit to all {points} failed, and `surrogate predict` gives the cause."
        return
    if recipe.rmse is None:
        yield f"Predictions use a refit to {points}, with an RMSE of {three_digits(fit.rmse)}."
    yield from effects.caveats
    if effects.indices is not None and len(effects.indices) > 1:
        totals = zip(effects.indices[:, COLUMNS.index("total")], recipe.facts.inputs, strict=True)
        leading = sorted(totals, key=lambda each: -each[0])[:MOST_INPUTS]
        shares = ", ".join(f"{name} {share:.0%}" for share, name in leading)
        yield f"The largest shares of the variance, interactions included: {shares}."


def _fit_caveats(fit: PickedFit, facts: ProblemFacts) -> Iterator[str]:
    """Yield caveats on the chosen model's error."""
    if facts.scored_on_grid:
        yield (
            "The points lie on a grid, so the error between its levels is unknown: the RMSE "
            "includes only a guess at it. A few points between the levels would measure it."
        )
    if fit.coverage < LOW_COVERAGE:
        share = percentage(fit.coverage)
        yield f"Its 95% intervals are too narrow: they hold {share} of the values."
