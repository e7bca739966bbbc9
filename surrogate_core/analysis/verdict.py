"""What the tests say, in plain words."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.measures import Measure
from surrogate_core.analysis.ranking import ENDS
from surrogate_core.analysis.wording import counted, listed, rounded, three_digits


class Verdict(NamedTuple):
    """What the tests say about one experiment, in plain words. Printing it gives all its lines.

    Attributes
    ----------
    headline : str
        One sentence that names the winner, or says that there is none.
    details : list of str
        The sentences that give the evidence.
    winners : dict
        The winning method by problem or, if one wins across the problems, under None.

    Examples
    --------
    >>> verdict = open_results("results/spring").verdict()
    >>> str(verdict).startswith(verdict.headline)
    True
    """

    headline: str
    details: list[str]
    winners: dict[str | None, str]

    def __str__(self) -> str:
        return "\n".join([self.headline, *self.details])


def verdict(comparison: Comparison) -> Verdict:
    labels, notes = comparison.labels, list(_provisional(comparison))
    if comparison.medians.empty:
        return Verdict("Too early to say.", notes, {})
    if not (comparison.shown.status == "ok").any():
        return Verdict("Every finished trial failed, so there is nothing to compare.", notes, {})
    if (
        all(m.has_limits for m in comparison.measures.values())
        and not np.isfinite(comparison.scores).any()
    ):
        return Verdict("No run found a feasible point, so there is nothing to compare.", notes, {})
    if len(labels) == 1:
        return Verdict(f"Only {labels[0]} has results, so there is nothing to compare.", notes, {})
    if all((each.pairs.ties == each.pairs.cases).all() for each in comparison.within.values()):
        return Verdict("The methods tie: in no case do they differ enough to matter.", notes, {})
    found = _across(comparison) if comparison.is_across else _within(comparison)
    return found._replace(details=found.details + notes)


def _provisional(comparison: Comparison) -> Iterator[str]:
    pending = sum(each.pending for each in comparison.counts.values())
    if pending or (comparison.shown.status == "pending").any():
        yield (
            f"Provisional, with {counted(pending, 'trial') if pending else 'cross-validations'} "
            "pending. Only the seeds that every started method has finished are compared."
        )


def _across(comparison: Comparison) -> Verdict:
    ranking, problems = comparison.across, counted(len(comparison.medians), "problem")
    if comparison.unit != "problem":
        problems = f"{counted(comparison.functions.nunique(), comparison.unit)} ({problems})"
    leader, *others = comparison.order
    beaten = ranking.beaten_by(leader)
    pair = ranking.pair(leader, _closest_rival(others, beaten))
    effect = _record(pair, comparison.unit, "lower" if _all_minimised(comparison) else "better")
    if comparison.overall and pair.ties < pair.cases:
        effect = f"{_scores(pair, *comparison.overall, 'geometric mean')} {effect}"
    if ranking.winner:
        headline = f"Use {leader}: it beats {_all(beaten)} across {problems}."
        return Verdict(headline, [effect], {None: leader})
    level = [method for method in comparison.order if method not in beaten]
    ahead = f" {leader} beats {listed(beaten)}." * bool(beaten)
    details = [f"{_best_ranked(comparison)}.{ahead}", effect]
    return Verdict(f"No clear winner among {listed(level)} on {problems}.", details, {})


def _within(comparison: Comparison) -> Verdict:
    rankings = comparison.within
    winners: dict[str | None, str] = {p: r.winner for p, r in rankings.items() if r.winner}
    details = [f"{problem}: {_on_one_problem(comparison, problem)}" for problem in rankings]
    best, first = set(winners.values()), next(iter(rankings))
    if len(best) == 1 and len(winners) == len(rankings):
        where = first if len(rankings) == 1 else f"each of the {len(rankings)} problems"
        headline = f"Use {best.pop()} on {where}."
    elif winners:
        headline = "; ".join(
            f"{method} wins on {listed([str(p) for p in winners if winners[p] == method])}"
            for method in dict.fromkeys(winners.values())
        )
        headline += "; no clear winner elsewhere." if len(winners) < len(rankings) else "."
    elif len(rankings) > 1:
        headline = f"No clear winner; {_best_ranked(comparison)}."
    else:
        leaders = comparison.leaders(first)
        verb = "has" if len(leaders) == 1 else "share"
        best_median = f"the {comparison.measures[first].best} median"
        headline = f"No clear winner; {listed(leaders)} {verb} {best_median}."
    missing = counted(
        comparison.fewest_problems - comparison.functions.nunique(), f"more {comparison.unit}"
    )
    details += [
        *_too_few_seeds(comparison),
        f"This holds for {'that problem' if len(rankings) == 1 else 'these problems'} only. "
        f"A verdict across problems needs at least {missing}.",
    ]
    return Verdict(headline, details, winners)


def _on_one_problem(comparison: Comparison, problem: str) -> str:
    ranking, cases = comparison.within[problem], comparison.cases[problem]
    if np.isinf(cases.scores).all():
        return (
            "no run found a feasible point." if cases.measure.has_limits else "every trial failed."
        )
    leader, medians = comparison.leader(problem), comparison.medians.loc[problem]
    beaten, others = ranking.beaten_by(leader), medians.drop(leader).sort_values(kind="stable")
    rival = _closest_rival(others.index.tolist(), beaten)
    pair = ranking.pair(leader, rival)
    ahead = [f"{leader} beats {listed(beaten)}."] * bool(beaten and not ranking.winner)
    if pair.ties == pair.cases:
        return " ".join([f"{leader} and {rival} tie.", *ahead])
    if ranking.winner:
        sentences = [f"{leader} beats {_all(beaten)}."]
    else:
        sentences = [f"the tests do not separate {leader} and {rival}.", *ahead]
    sentences.append(_scores(pair, cases.measure, medians, "median"))
    if pair.cases > 1:
        sentences.append(_record(pair, "fold" if cases.overlap else "seed", cases.measure.better))
    elif len(cases.scores) > 1:
        sentences.append("Seeds change nothing here, so this is one observation.")
    return " ".join(sentences)


def _too_few_seeds(comparison: Comparison) -> Iterator[str]:
    """Yield a sentence on the number of seeds below which no test can pass.

    That is arithmetic. How many more would separate two methods is a forecast, and a few seeds are
    too little to make it from: benchmarks/seeds_needed.py shows how far off it is.
    """
    pairs = pd.concat(each.pairs for each in comparison.within.values())
    seeds, needed = comparison.shown.sizes["seed"], pairs.cases_needed.max()
    may_vary = seeds == 1 or any(each.varies.any() for each in comparison.cases.values())
    if seeds < needed and may_vary and pairs["better"].isna().all():
        yield (
            f"With {counted(seeds, 'seed')}, not even a clean sweep passes the tests. That takes "
            f"at least {needed:.0f} seeds{' that give different trials' * (seeds == 1)}."
        )


def _all_minimised(comparison: Comparison) -> bool:
    return all(measure.sign > 0 for measure in comparison.measures.values())


def _best_ranked(comparison: Comparison) -> str:
    ranks = comparison.mean_ranks
    first = [m for m in comparison.order if math.isclose(ranks[m], ranks.min())]
    return f"{listed(first)} {'has' if len(first) == 1 else 'share'} the best mean rank"


def _closest_rival(others: list[str], beaten: list[str]) -> str:
    return next((method for method in others if method not in beaten), others[0])


def _scores(pair: pd.Series, measure: Measure, scores: pd.Series, average: str) -> str:
    """Return a sentence with the two methods' scores, just as the tables write them."""
    worst = "no feasible point" if measure.has_limits else "a failure"
    first, second = (
        f"{measure.written(scores[m]) if np.isfinite(scores[m]) else worst} for {m}"
        for m in (pair["first"], pair["second"])
    )
    return f"The {average} {measure.name} is {first} and {second}."


def _record(pair: pd.Series, case: str, better: str) -> str:
    """Return a sentence on how often the first method is ahead and, if it wins, by how much."""
    if pair.ties == pair.cases:
        return f"{pair['first']} and {pair['second']} tie on every {case}."
    lower = round(pair.p_beats * pair.cases - pair.ties / 2)
    record = f"{pair['first']} is {better} than {pair['second']} on {lower:,} of "
    record += counted(pair.cases, case) + f" ({counted(pair.ties, 'tie')})" * bool(pair.ties)
    # Between methods that are close, a paired ratio may point the other way from their medians.
    # Over folds it weighs easy rows like hard ones, which the scores do not. The table has both.
    if pd.isna(pair["better"]) or case == "fold":
        return f"{record}."
    effects: dict[str, Callable[[float], str]] = {"ratio": rounded, "difference": three_digits}
    for name, written in effects.items():
        value, low, high = (pair[name + end] for end in ENDS)
        if not math.isnan(value):
            where = " where they differ" * bool(pair.ties)
            record += f";{where} the median {name} is {written(value)}"
        if not math.isnan(low):
            record += f" (95% interval {written(low)} to {written(high)})"
    return f"{record}."


def _all(others: Sequence[str]) -> str:
    return listed(others) if len(others) < 3 else f"all {len(others)} others"
