"""Sentences that say what was run and tested, for the page and for a paper's methods section."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from surrogate_core.analysis.adaptive_designs import outcomes
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.counts import count_trials
from surrogate_core.analysis.measures import ERROR_TIE, FLOOR, VALUE_FLOOR, VALUE_TIE
from surrogate_core.analysis.paired import MOST_DEGREES_OF_FREEDOM
from surrogate_core.analysis.testbeds import Testbed
from surrogate_core.analysis.wording import BEST_FOUND, counted, listed
from surrogate_core.designs.classical import CLASSICAL, DEFAULT_LEVELS
from surrogate_core.results.view import StoredExperiment, StoredMethod, swept
from surrogate_core.sources.facts import ProblemFacts

DESIGNS = {
    "maximin_lhs": "a maximin Latin hypercube",
    "lhs": "a Latin hypercube",
    "sobol": "a scrambled Sobol sequence",
    "halton": "a scrambled Halton sequence",
    "random": "uniform random sampling",
    "adaptive": "batches that were placed where the model auto was least sure",
    "factorial": "a full factorial",
    "central_composite": "a face-centred central composite design",
    "box_behnken": "a Box–Behnken design",
}
SIGNED_RANK = (
    "signed-rank test (Wilcoxon, 1945), without ties and with order-statistic intervals for medians"
)
# The key says whether the scores are errors.
TIES = {
    True: (
        f"Errors and gaps were compared as logarithms, floored at {FLOOR:.0e}, and tied within "
        f"{ERROR_TIE:.0%}."
    ),
    False: (
        f"Values with no known minimum tied within {VALUE_TIE:.1%} of both their size and the "
        f"runs' descent, or within {VALUE_FLOOR:.0e} of the lower half of that descent."
    ),
}
# The key is the citation, as it stands in the text.
REFERENCES = {
    "Demšar, 2006": (
        "J. Demšar. Statistical comparisons of classifiers over multiple data sets. Journal of "
        "Machine Learning Research 7, 1–30, 2006."
    ),
    "Dolan and Moré, 2002": (
        "E. D. Dolan and J. J. Moré. Benchmarking optimization software with performance "
        "profiles. Mathematical Programming 91, 201–213, 2002."
    ),
    "Friedman, 1937": (
        "M. Friedman. The use of ranks to avoid the assumption of normality implicit in the "
        "analysis of variance. Journal of the American Statistical Association 32, 675–701, 1937."
    ),
    "Hansen et al., 2021": (
        "N. Hansen, A. Auger, R. Ros, O. Mersmann, T. Tušar and D. Brockhoff. COCO: a platform for "
        "comparing continuous optimizers in a black-box setting. Optimization Methods and Software "
        "36, 114–144, 2021."
    ),
    "Holm, 1979": (
        "S. Holm. A simple sequentially rejective multiple test procedure. Scandinavian Journal "
        "of Statistics 6, 65–70, 1979."
    ),
    "Moré and Wild, 2009": (
        "J. J. Moré and S. M. Wild. Benchmarking derivative-free optimization algorithms. SIAM "
        "Journal on Optimization 20, 172–191, 2009."
    ),
    "Nadeau and Bengio, 2003": (
        "C. Nadeau and Y. Bengio. Inference for the generalization error. Machine Learning 52, "
        "239–281, 2003."
    ),
    "Wilcoxon, 1945": (
        "F. Wilcoxon. Individual comparisons by ranking methods. Biometrics Bulletin 1, 80–83, "
        "1945."
    ),
}


def setup(comparison: Comparison) -> str:
    """Return a paragraph on an experiment's problems, seeds, sizes, score and noise."""
    experiment, facts = comparison.experiment, comparison.facts
    seeds = counted(comparison.shown.sizes["seed"], "seed")
    sentences = [
        f"The methods ran on {counted(len(facts), 'problem')} ({listed(list(facts))}) with {seeds}."
    ]
    sentences += _fits(experiment, facts) if experiment.is_fit else _runs(comparison)
    if noise := experiment.noise:
        written = {kind: map("{:g}".format, np.ravel(each)) for kind, each in noise.items()}
        levels = [f"{kind.replace('_', ' ')} {' or '.join(written[kind])}" for kind in noise]
        sentences.append(f"Added noise: {listed(levels, most=10)}.")
    if comparison.unit != "problem":
        sentences.append(
            f"The problems are variants of {counted(comparison.functions.nunique(), 'function')}. "
            "Tests across problems count each function once, by its mean difference."
        )
    sentences += _merged(experiment)
    if comparison.left_out:
        sentences.append(
            f"Only the {len(comparison.contenders)} settings with the best mean ranks are shown, "
            f"which flatters them; the tests allow for the other {comparison.left_out:,}."
        )
    return " ".join(sentences)


def _merged(experiment: StoredExperiment) -> Iterator[str]:
    """Yield a sentence for each merge that has added methods to an experiment."""
    for name, source in {each.name: each for each in experiment.merged.values()}.items():
        labels = [label for label, each in experiment.merged.items() if each.name == name]
        missing = sum(StoredMethod(experiment.trials[m]).statuses["pending"] for m in labels)
        lacking = f"; the {missing:,} that it lacks count as pending" if missing else ""
        yield (
            f"The trials of {listed(labels)} were merged from {name} (study {source.study}), and "
            f"their times are those of its machines{lacking}."
        )


def _fits(experiment: StoredExperiment, facts: dict[str, ProblemFacts]) -> Iterator[str]:
    """Yield the sentences on the designs and the score of an experiment with models."""
    kinds = {bool(each.rows) for each in facts.values()}
    sizes = f"{listed(list(map(str, experiment.train)), most=20)} {experiment.train_units}"
    if experiment.until:
        sizes = f"at most {sizes}, or as many as reach an estimated NRMSE of {experiment.until:g}"
    if False in kinds:
        yield _designs(experiment.design, sizes, experiment.train_is_default)
    is_grown = any(each.is_costly for each in facts.values())
    if is_grown and "lhs" in experiment.design:
        yield "A simulator's design is built point by point, so that it can grow."
    if True in kinds and not experiment.train_is_default:
        yield f"Fits to a table use {sizes}."
    tests = {each.test_points for each in facts.values()}
    ways = [f"on {counted(count, 'separate test point')}" for count in tests if count]
    if 0 in tests:
        ways.append("by five-fold cross-validation, repeated for each seed")
    yield f"The score is NRMSE, the RMSE over the outputs' standard deviation, {' or '.join(ways)}."
    if True in kinds:
        yield "A table's groups and repeated inputs stay within one fold."
    if grids := [name for name, each in facts.items() if each.scored_on_grid]:
        yield (
            f"The points of {listed(grids)} lie on a grid, so the RMSE there includes an allowance "
            "for the error between its levels, which favours the smoother model."
        )
    if len(experiment.train) > 1:
        yield "Methods are compared at the largest size."


def _designs(design: str, sizes: str, is_default_size: bool) -> str:
    if design not in CLASSICAL:
        return f"Designs have {sizes}, from {DESIGNS[design]}."
    levels = f"{DEFAULT_LEVELS} levels" if is_default_size else f"the most levels that fit {sizes}"
    return f"Each design is {DESIGNS[design]}{f', with {levels}' * (design == 'factorial')}."


def _runs(comparison: Comparison) -> Iterator[str]:
    """Yield the sentences on the budget and the score of an experiment with solvers."""
    experiment, facts = comparison.experiment, comparison.facts
    yield f"Each run may make {experiment.budget:,} {experiment.budget_units}."
    yield from dict.fromkeys(map(_testbed, comparison.testbeds))
    if highest := [name for name, each in facts.items() if each.sign < 0]:
        yield f"The goal on {listed(highest)} is the highest value."
    if any(each.limits for each in facts.values()):
        yield "Only points that keep the limits on the outputs count; a run with none ranks last."
    unknown = [name for name, each in comparison.measures.items() if not each.is_error]
    if len(unknown) < len(facts):
        yield "The score is the share of the starting gap that is left at the returned point."
    if unknown:
        unsolved = "" if comparison.against_best_found else ", and no run counts as solved"
        yield (
            f"No optimum is known for {listed(unknown)}, so the score there is the value at the "
            f"returned point{unsolved}."
        )
    if comparison.against_best_found:
        yield BEST_FOUND
    for calls in sorted({each.score_calls for each in facts.values()} - {0}):
        yield (
            f"A simulator's returned point is scored by the mean of "
            f"{counted(calls, 'fresh call')}, or of fewer if one repeats an earlier call exactly."
        )


def _testbed(testbed: Testbed) -> str:
    """Return a sentence on a testbed's functions, dimensions and instances."""
    problems = testbed.problems
    suite, instances = testbed.suite, problems["instance"].nunique()
    return (
        f"The suite {suite} gives {counted(problems['title'].nunique(), 'function')} in dimension "
        f"{listed([*map(str, problems['dimension'].unique())], most=10)}"
        f"{f', with {instances:,} instances' * (instances > 1)}."
    )


def failures(comparison: Comparison) -> list[str]:
    """Return a phrase for each kind of failure: of trials, of calls and of a table's rows.

    The counts are the same as in the standings.
    """
    experiment, found = comparison.experiment, []
    for label, counts in comparison.counts.items():
        if counts.failed:
            found.append(f"{label}: {counts.failed:,} of {counts.trials:,} trials failed")
        if counts.failed_validations:
            found.append(
                f"{label}: {counted(counts.failed_validations, 'cross-validation')} failed"
            )
    if comparison.left_out:
        everywhere = sum(count_trials(g, [])[0].failed for g in experiment.trials.values())
        if hidden := everywhere - sum(each.failed for each in comparison.counts.values()):
            found.append(f"{counted(hidden, 'trial')} failed at settings that are not shown")
    rows = {
        problem: f"{facts.failed_rows:,} of {facts.rows + facts.failed_rows:,} rows failed"
        for problem, facts in comparison.facts.items()
        if facts.failed_rows
    }
    found += _grouped_by_failure(rows)
    if comparison.is_fit:
        found += _grouped_by_failure(
            {
                name: f"{each.misses:,} of {counted(len(each.points), 'design')} missed the goal"
                for name, each in outcomes(experiment).items()
                if each.misses
            }
        )
        calls = experiment.group("designs")["failed_calls"].compute()
        totals = (calls.max("train") if "train" in calls.dims else calls).sum("seed").to_series()
        return found + _grouped_by_failure(
            {name: f"{counted(int(n), 'training call')} failed" for name, n in totals.items() if n}
        )
    for name, what in (
        ("evaluations_failed", "gave no value"),
        ("evaluations_outside", "were infeasible"),
    ):
        sums = {m: int(group[name].sum()) for m, group in experiment.trials.items()}
        if any(sums.values()):
            by_method = listed([f"{m} {total:,}" for m, total in sums.items() if total], most=3)
            found.append(f"Calls that {what}, over all runs: {by_method}")
    return found


def _grouped_by_failure(failures: dict[str, str]) -> list[str]:
    """Return each distinct failure once, after the names of the problems that had it.

    All the outputs of one call or one row fail together, and would otherwise repeat the phrase.
    """
    problems = defaultdict[str, list[str]](list)
    for problem, failure in failures.items():
        problems[failure].append(problem)
    return [f"{listed(names, most=3)}: {failure}" for failure, names in problems.items()]


def methods_paragraphs(comparisons: Sequence[Comparison], versions: dict[str, str]) -> list[str]:
    """Return a paper's methods section: a paragraph for each experiment, and one for all."""
    software = listed([f"{name} {version}" for name, version in versions.items()], most=100)
    paragraphs = [
        f"Experiment {each.experiment.name}. We compared {_methods(each)}. {setup(each)} "
        f"{_tests(each)}"
        for each in comparisons
    ]
    kinds = {m.is_error for each in comparisons for m in each.measures.values()}
    ties = [TIES[is_error] for is_error in sorted(kinds, reverse=True)]
    paragraphs.append(
        f"All methods met the same designs, folds, starts and noise. {' '.join(ties)} Failed "
        f"trials ranked last and stayed in every denominator. The software was {software}."
    )
    return paragraphs


def references(paragraphs: Sequence[str]) -> list[str]:
    """Return the references that these paragraphs cite."""
    return [entry for words, entry in REFERENCES.items() if any(words in p for p in paragraphs)]


def _methods(comparison: Comparison) -> str:
    """Return the list of an experiment's methods, each with its description and settings."""
    described = []
    for label, group in comparison.experiment.trials.items():
        parts = [(stored := StoredMethod(group)).method.description]
        parts += [f"{name} = {value}" for name, value in stored.params.items()]
        parts += [f"{group.sizes[name]:,} values of {name}" for name in swept(group)]
        described.append(f"{label} ({'; '.join(parts)})")
    return listed(described, most=100)


def _tests(comparison: Comparison) -> str:
    """Return the sentences on how an experiment's methods were compared."""
    sentences = []
    if not comparison.is_fit and comparison.solvable:
        sentences.append(
            "We drew data profiles (Moré and Wild, 2009) and performance profiles (Dolan and "
            "Moré, 2002)."
        )
        sentences += [
            "Runtime distributions, without simulated restarts, and expected running times count "
            "the calls to 51 targets from 100 to 1e-8 above the minimum (Hansen et al., 2021)."
        ] * bool(comparison.testbeds)
    elif any("cv_rmse" in group for group in comparison.contenders.values()):
        sentences.append(
            "Swept settings were picked by cross-validation on the training points alone."
        )
    if len(comparison.labels) < 2 or comparison.medians.empty:
        return " ".join([*sentences, "No test was made."])
    if comparison.is_across:
        sentences.append(
            "With the problem as the unit of evidence (Demšar, 2006), medians over seeds were "
            "compared by Friedman's test (Friedman, 1937), then in pairs by the "
            + (SIGNED_RANK if comparison.overall else "sign test, without ties")
            + "."
        )
    else:
        kinds = {bool(cases.overlap) for cases in comparison.cases.values()}
        ways = {
            False: f"over seeds by the {SIGNED_RANK}",
            True: (
                "over folds by the corrected resampled t test (Nadeau and Bengio, 2003), with at "
                f"most {MOST_DEGREES_OF_FREEDOM} degrees of freedom"
            ),
        }
        sentences.append(
            "On each problem, methods were compared in pairs "
            f"{', or '.join(ways[k] for k in sorted(kinds))}."
        )
    sentences.append(
        "Tests were two-sided, at a family-wise level of 5% in this experiment (Holm, 1979)."
    )
    return " ".join(sentences)
