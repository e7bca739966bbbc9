"""What was run and tested, in words: for the page, and as a paper's methods paragraph."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import method_groups, problem_facts
from surrogate_core.analysis.verdict import counted, listed
from surrogate_core.study.catalogue import MODELS, SOLVERS

DESIGNS = {
    "maximin_lhs": "a maximin Latin hypercube",
    "lhs": "a Latin hypercube",
    "sobol": "a scrambled Sobol sequence",
    "halton": "a scrambled Halton sequence",
    "random": "uniform random sampling",
}
# By the words that cite each.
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
    attributes, facts = comparison.experiment.attrs, problem_facts(comparison.experiment)
    seeds = counted(comparison.shown.sizes["seed"], "seed")
    sentences = [
        f"The methods ran on {counted(len(facts), 'problem')} ({listed(list(facts))}) with {seeds}."
    ]
    sentences += (_fits if attributes["kind"] == "fit" else _runs)(attributes, facts)
    if noise := json.loads(attributes["noise"]):
        levels = [f"{kind.replace('_', ' ')} {level:g}" for kind, level in noise.items()]
        sentences.append(f"Added noise: {listed(levels, most=10)}.")
    if comparison.left_out:
        sentences.append(
            f"Only the {len(comparison.contenders)} settings with the best mean scores are shown, "
            f"which flatters them; the tests allow for the other {comparison.left_out:,}."
        )
    return " ".join(sentences)


def _fits(attributes: dict[Any, Any], facts: dict[str, dict[str, Any]]) -> Iterator[str]:
    kinds = {each["kind"] == "table" for each in facts.values()}
    sizes = f"{listed(list(map(str, attributes['train'])), most=20)} {attributes['train_units']}"
    if False in kinds:
        yield f"Designs have {sizes}, from {DESIGNS[attributes['design']]}."
    is_grown = any(each["kind"] in ("function", "command") for each in facts.values())
    if is_grown and "lhs" in attributes["design"]:
        yield "A simulator's is built point by point, so that it can grow."
    if True in kinds and not attributes["train_is_default"]:
        yield f"Fits to a table use {sizes}."
    tests = {each["test_points"] for each in facts.values()}
    ways = [f"on {counted(count, 'separate test point')}" for count in tests if count]
    if 0 in tests:
        ways.append("by five-fold cross-validation, repeated for each seed")
    yield f"The score is NRMSE, the RMSE over the outputs' standard deviation, {' or '.join(ways)}."
    if True in kinds:
        yield "A table's groups and repeated inputs stay within one fold."
    if len(attributes["train"]) > 1:
        yield "Methods are compared at the largest size."


def _runs(attributes: dict[Any, Any], facts: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield f"Each run may make {attributes['budget']:,} {attributes['budget_units']}."
    yield "The score is the share of the starting gap that is left at the returned point."
    if unknown := [name for name, each in facts.items() if not each["has_known_minimum"]]:
        yield f"No minimum is known for {listed(unknown)}, so gaps are to the best value found."
    for calls in sorted({each.get("score_calls", 0) for each in facts.values()} - {0}):
        yield (
            f"A simulator's returned point is scored by the mean of {counted(calls, 'fresh call')}."
        )


def losses(comparison: Comparison) -> list[str]:
    """What failed: trials, calls and a table's rows."""
    experiment, counts = comparison.experiment, comparison.failures()
    found = []
    for label, group in method_groups(experiment).items():
        statuses = json.loads(group.attrs["statuses"])
        if failed := sum(statuses.values()) - statuses["ok"] - statuses["pending"]:
            found.append(f"{label}: {failed:,} of {sum(statuses.values()):,} trials failed")
        elif label in counts.index and counts.failed[label]:
            found.append(
                f"{label}: {counts.failed[label]:,} of {counts.trials[label]:,} cross-validations "
                "failed"
            )
    for problem, facts in problem_facts(experiment).items():
        if rows := facts.get("failed_rows"):
            found.append(f"{problem}: {rows:,} of {facts['rows'] + rows:,} rows failed")
    if experiment.attrs["kind"] == "fit":
        calls = experiment.children["designs"]["failed_calls"]
        if total := int((calls.max("train") if "train" in calls.dims else calls).sum()):
            found.append(f"{counted(total, 'call')} of the designs failed")
        return found
    for name, what in (
        ("evaluations_failed", "gave no value"),
        ("evaluations_outside", "were infeasible"),
    ):
        totals = {m: int(group[name].sum()) for m, group in method_groups(experiment).items()}
        if any(totals.values()):
            by_method = listed([f"{m} {total:,}" for m, total in totals.items() if total], most=3)
            found.append(f"Calls that {what}: {by_method}")
    return found


def methods_paragraphs(comparisons: Sequence[Comparison], versions: dict[str, str]) -> list[str]:
    software = listed([f"{name} {version}" for name, version in versions.items()], most=100)
    paragraphs = [
        f"Experiment {each.experiment.name}. We compared {_methods(each)}. {setup(each)} "
        f"{_tests(each)}"
        for each in comparisons
    ]
    paragraphs.append(
        "All methods met the same designs, folds, starts and noise. Scores were compared as "
        "logarithms, floored at 1e-8. Failed trials ranked last and stayed in every denominator. "
        f"The software was {software}."
    )
    return paragraphs


def references(paragraphs: Sequence[str]) -> list[str]:
    return [entry for words, entry in REFERENCES.items() if any(words in p for p in paragraphs)]


def _methods(comparison: Comparison) -> str:
    described = []
    for label, group in method_groups(comparison.experiment).items():
        use = group.attrs["use"]
        parts = [item.description if (item := (MODELS | SOLVERS).get(use)) else use]
        parts += [f"{name} = {value}" for name, value in json.loads(group.attrs["params"]).items()]
        parts += [f"{group.sizes[name]:,} values of {name}" for name in group.attrs["swept"]]
        described.append(f"{label} ({'; '.join(parts)})")
    return listed(described, most=100)


def _tests(comparison: Comparison) -> str:
    sentences = []
    if comparison.experiment.attrs["kind"] == "run":
        sentences.append(
            "We drew data profiles (Moré and Wild, 2009) and performance profiles (Dolan and "
            "Moré, 2002)."
        )
    elif any("cv_rmse" in group for group in comparison.contenders.values()):
        sentences.append(
            "Swept settings were picked by cross-validation on the training points alone."
        )
    if len(comparison.labels) < 2 or comparison.medians.empty:
        return " ".join([*sentences, "No test was made."])
    if comparison.is_across:
        sentences.append(
            "With the problem as the unit of evidence (Demšar, 2006), medians over seeds were "
            "compared by Friedman's test (Friedman, 1937), then in pairs by the signed-rank test "
            "(Wilcoxon, 1945). Intervals are percentile bootstraps over problems."
        )
    else:
        kinds = {bool(cases.overlap) for cases in comparison.cases.values()}
        ways = {
            False: "over seeds by the signed-rank test (Wilcoxon, 1945), with bootstrap intervals",
            True: "over folds by the corrected resampled t test (Nadeau and Bengio, 2003)",
        }
        sentences.append(
            "On each problem, methods were compared in pairs "
            f"{', or '.join(ways[k] for k in sorted(kinds))}."
        )
    sentences.append(
        "Tests were two-sided, at a family-wise level of 5% in this experiment (Holm, 1979)."
    )
    return " ".join(sentences)
