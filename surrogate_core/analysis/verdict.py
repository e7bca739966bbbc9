"""What the tests say, in plain words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.paired import fewest_cases
from surrogate_core.analysis.ranking import Ranking, family_size

MOST_NAMED, MOST_WORTH_ADDING = 5, 1000


class Verdict(NamedTuple):
    headline: str
    details: list[str]
    winners: dict[str | None, str]  # by problem, or under None for all of them

    def __str__(self) -> str:
        return "\n".join([self.headline, *self.details])


def verdict(comparison: Comparison) -> Verdict:
    labels, medians, counts = comparison.labels, comparison.medians, comparison.failures()
    notes = []
    if pending := int(counts.pending.sum()):
        notes.append(
            f"Provisional, with {counted(pending, 'trial')} pending. "
            "Only the seeds that every started method has finished are compared."
        )
    if medians.empty:
        return Verdict("Too early to say.", notes, {})
    if (counts.failed + counts.pending == counts.trials).all():
        return Verdict("Every finished trial failed, so there is nothing to compare.", notes, {})
    if len(labels) == 1:
        return Verdict(f"Only {labels[0]} has results, so there is nothing to compare.", notes, {})
    if all((cases.scores == cases.scores[:, :1]).all() for cases in comparison.cases.values()):
        return Verdict("The methods tie: they have the same score in every case.", notes, {})
    found = _across(comparison) if comparison.is_across else _within(comparison)
    return found._replace(details=found.details + notes)


def _across(comparison: Comparison) -> Verdict:
    ranking, problems = comparison.across, counted(len(comparison.medians), "problem")
    leader = ranking.winner or ranking.order[0]
    rival, beaten = _closest_rival(ranking, leader), ranking.beaten_by(leader)
    pair = ranking.pair(leader, rival)
    effect = _effect(pair, comparison, "problems")
    if ranking.winner:
        return Verdict(
            f"Use {leader}: it beats {_all(beaten)} across {problems}.", [effect], {None: leader}
        )
    level = [method for method in ranking.order if method not in beaten]
    details = [f"{leader} ranks first" + (f", and beats {listed(beaten)}." if beaten else ".")]
    details += [effect, _more(pair.cases_needed - pair.cases, "problem")]
    return Verdict(f"No clear winner among {listed(level)} on {problems}.", details, {})


def _within(comparison: Comparison) -> Verdict:
    rankings = comparison.within
    winners: dict[str | None, str] = {p: r.winner for p, r in rankings.items() if r.winner}
    details = [_on_one_problem(comparison, problem) for problem in rankings]
    best = set(winners.values())
    where = next(iter(rankings)) if len(rankings) == 1 else f"each of the {len(rankings)} problems"
    if len(best) == 1 and len(winners) == len(rankings):
        headline = f"Use {best.pop()} on {where}."
    elif winners:
        headline = "; ".join(
            f"{method} wins on {listed([str(p) for p in winners if winners[p] == method])}"
            for method in dict.fromkeys(winners.values())
        )
        headline += "; no clear winner elsewhere." if len(winners) < len(rankings) else "."
    else:
        ranks = comparison.mean_ranks
        first = listed(ranks.index[ranks == ranks.min()].tolist())
        headline = f"No clear winner; the best mean rank is that of {first}."
    missing = fewest_cases(family_size(len(comparison.labels) + comparison.left_out)) - len(
        rankings
    )
    details.append(
        f"This holds for {'that problem' if len(rankings) == 1 else 'these problems'} only. "
        f"A verdict across problems needs at least {counted(missing, 'more problem')}."
    )
    return Verdict(headline, details, winners)


def _on_one_problem(comparison: Comparison, problem: str) -> str:
    ranking, cases = comparison.within[problem], comparison.cases[problem]
    if np.isinf(cases.scores).all():
        return f"{problem}: every trial failed."
    leader = comparison.leader(problem)
    rival, beaten = _closest_rival(ranking, leader), ranking.beaten_by(leader)
    pair = ranking.pair(leader, rival)
    effect = _effect(pair, comparison, "folds" if cases.overlap else "seeds")
    if ranking.winner:
        return f"{problem}: {leader} beats {_all(beaten)}. {effect}"
    ahead = f" It beats {listed(beaten)}." if beaten else ""
    columns = cases.scores[:, [comparison.labels.index(each) for each in (leader, rival)]]
    if (columns[:, 0] == columns[:, 1]).all():
        return f"{problem}: {leader} and {rival} tie.{ahead.replace('It', leader, 1)}"
    if pair.cases == 1 and len(cases.scores) > 1:
        more = "Seeds change nothing here, so this is one observation and no test is possible."
    elif pair.cases == 1 and comparison.experiment.attrs["kind"] == "run":
        more = _more(pair.cases_needed - 1, "seed", "the lead is real and seeds change the runs")
    elif cases.overlap and math.isinf(pair.cases_needed):
        more = "More seeds would not settle it; more data might."
    else:
        more = _more((pair.cases_needed - pair.cases) / cases.per_seed, "seed")
    return f"{problem}: {leader} leads, but cannot be told from {rival}.{ahead} {effect} {more}"


def _closest_rival(ranking: Ranking, leader: str) -> str:
    others, beaten = [m for m in ranking.order if m != leader], ranking.beaten_by(leader)
    return next((method for method in others if method not in beaten), others[0])


def _effect(pair: pd.Series, comparison: Comparison, cases: str) -> str:
    measure = "error" if comparison.experiment.attrs["kind"] == "fit" else "remaining gap"
    lower = round(pair.p_beats * pair.cases - pair.ties / 2)
    wins = f"lower in {lower:,} of {pair.cases:,} {cases}"
    wins += f" ({counted(pair.ties, 'tie')})" if pair.ties else ""
    if math.isnan(pair.ratio):
        return f"Counting failures, its {measure} is {wins} than that of {pair['second']}."
    interval = ""
    if not math.isnan(pair.ratio_low):
        interval = f" (95% interval {rounded(pair.ratio_low)} to {rounded(pair.ratio_high)})"
    size = f"Its {measure} is {rounded(pair.ratio)} times that of {pair['second']}{interval}"
    return f"{size}, and {wins}." if pair.cases > 1 else f"{size}."


def _more(missing: float, noun: str, condition: str = "the lead is real") -> str:
    if missing > MOST_WORTH_ADDING:
        return f"They are too alike for any practical number of {noun}s to separate."
    about = int(float(f"{math.ceil(missing):.2g}"))
    return f"If {condition}, about {counted(about, f'more {noun}')} would show it."


def _all(others: Sequence[str]) -> str:
    return listed(others) if len(others) < 3 else f"all {len(others)} others"


def rounded(ratio: float) -> str:
    """Two digits, or three where two would hide which side of 1 it is on."""
    return f"{float(f'{ratio:.{3 if 0.95 < ratio < 1.2 else 2}g}'):g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = MOST_NAMED) -> str:
    names = [*names[: most - 1], f"{len(names) - most + 1} others"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
