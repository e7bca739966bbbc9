"""The report's tables, as text."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import pick_by_cross_validation
from surrogate_core.analysis.scores import FLOOR, failures_last, quantile
from surrogate_core.analysis.verdict import rounded
from surrogate_core.report.run_charts import TAUS
from surrogate_core.storage.fates import Fates

MOST_ROWS = 2000


class Best(str):
    """A cell in bold."""


class Table(NamedTuple):
    name: str  # in file names
    title: str
    caption: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int  # the leading columns; the others hold numbers


def standings(comparison: Comparison) -> Table:
    """The table that goes with the verdict."""
    is_fit, counts = comparison.experiment.attrs["kind"] == "fit", comparison.failures()
    ranks, errors = pd.Series(dtype=float), pd.Series(dtype=float)
    if not comparison.medians.empty:
        ranks, errors = comparison.mean_ranks, comparison.typical_errors
    rows, taus = [], {} if is_fit else TAUS
    for label in sorted(counts.index, key=lambda m: (ranks.get(m, math.inf), errors.get(m, 0))):
        scores = comparison.shown.score.sel(label=label).values
        ended = scores[~np.isnan(scores)]
        solved = [f"{np.mean(ended <= np.log10(t)):.0%}" if len(ended) else "pending" for t in taus]
        rank = f"{ranks[label]:.2f}" if label in ranks else "pending"
        error = _number(errors.get(label, math.nan), FLOOR)
        rows.append([label, rank, error, *solved, _unfinished(*counts.loc[label])])
    measure = "NRMSE" if is_fit else "Gap left"
    headings = ["Method", "Mean rank", measure, *(f"Solved {t}" for t in taus.values()), "Failed"]
    caption = (
        f"Rank 1 is best, and {measure.replace('Gap', 'the gap')} is a geometric mean over "
        "problems."
    )
    caption += (
        ""
        if is_fit
        else " Solved: the share of runs whose returned point leaves at most that much of the gap."
    )
    return Table("standings", "Standings", caption, headings, rows, 1)


def by_problem(comparison: Comparison) -> Table:
    rows = []
    for problem, medians in comparison.medians.iterrows():
        beaten = comparison.within[problem].beaten_by(comparison.leader(problem))
        cells = [_number(10**value, FLOOR) + " *" * (m in beaten) for m, value in medians.items()]
        is_best = np.isfinite(medians) & (medians == medians.min())
        rows.append([problem, *(Best(c) if b else c for c, b in zip(cells, is_best, strict=True))])
    measure = "NRMSE" if comparison.experiment.attrs["kind"] == "fit" else "gap left"
    caption = (
        f"Median {measure} over seeds, the lowest in bold. "
        "* marks a method that the leader beats on that problem, by its own paired test."
    )
    return Table(
        "problems", "Problem by problem", caption, ["Problem", *comparison.labels], rows, 1
    )


def all_pairs(comparison: Comparison) -> pd.DataFrame:
    """The tests that the verdict rests on."""
    if comparison.is_across:
        return comparison.across.pairs
    return pd.concat(ranking.pairs for ranking in comparison.within.values())


def pair_tests(comparison: Comparison) -> Table:
    places = [] if comparison.is_across else ["problem"]
    rows = [
        [
            *(pair[name] for name in (*places, "first", "second")),
            "not separated" if pd.isna(pair["better"]) else pair["better"],
            str(pair["cases"]),
            _interval(pair, "ratio", rounded),
            _interval(pair, "p_beats", "{:.0%}".format),
            *(f"{pair[name]:.2g}" for name in ("p", "p_holm")),
        ]
        for pair in all_pairs(comparison).head(MOST_ROWS).to_dict("records")
    ]
    caption = (
        "Brackets hold 95% intervals, each for its own pair. Ratios leave out failures; the tests "
        "and the chance of beating do not."
    )
    if comparison.is_across and (friedman := comparison.across.friedman):
        caption = (
            f"Friedman's statistic is {friedman.statistic:.3g}, p = {friedman.pvalue:.2g}. "
            f"{caption}"
        )
    texts = [*map(str.capitalize, places), "A", "B", "Better"]
    headings = [*texts, "Cases", "Error of A / B", "A beats B", "p", "p (Holm)"]
    return Table("tests", "Pairwise tests", caption, headings, rows, len(texts))


def fit_details(comparison: Comparison) -> Table:
    measures = {"rmse": "RMSE", "max_error": "Max error", "seconds": "Seconds"}
    rows: list[list[list[str]]] = []
    for label, group in comparison.contenders.items():
        swept = list(group.attrs["swept"])
        fits = pick_by_cross_validation(group, swept, list(measures))
        places = [str(name) for name in fits.status.dims if name != "seed"]
        medians = [quantile(failures_last(fits[m], fits.status), 0.5, ["seed"]) for m in measures]
        numbers = np.stack([each.transpose(*places).values.ravel() for each in medians], axis=1)
        status, *settings = (
            fits[name]
            .broadcast_like(fits.status)
            .transpose(*places, "seed")
            .values.reshape(len(numbers), -1)
            for name in ("status", *swept)
        )
        names = pd.MultiIndex.from_product([fits[name].values for name in places])
        rows.append(
            [
                [
                    *map(str, place),
                    label,
                    _usual_setting(swept, [each[row][status[row] == "ok"] for each in settings]),
                    *map(_number, numbers[row]),
                    _unfinished(*_counts(status[row])),
                ]
                for row, place in enumerate(names[:MOST_ROWS])
            ]
        )
    texts = [*map(str.capitalize, places), "Model", "Setting picked most often"]
    caption = (
        "Medians over seeds, in the output's units. A swept model is scored at the setting that "
        "cross-validation on its training points picks; the lowest point of its curve would "
        "flatter it."
    )
    by_place = [row for together in zip(*rows, strict=True) for row in together][:MOST_ROWS]
    headings = [*texts, *measures.values(), "Failed"]
    return Table("fits", "Errors and picked settings", caption, headings, by_place, len(texts))


def tables_of(comparison: Comparison) -> Iterator[Table]:
    yield standings(comparison)
    if not comparison.medians.empty:
        yield by_problem(comparison)
        if len(comparison.labels) > 1:
            yield pair_tests(comparison)
    if comparison.experiment.attrs["kind"] == "fit":
        yield fit_details(comparison)


def status_counts(fates: Sequence[Fates]) -> Table:
    rows = [
        [each.experiment, each.label, *(f"{count:,}" for count in each.statuses.values())]
        for each in fates
    ]
    return Table(
        "statuses", "Trials by status", "", ["Experiment", "Method", *fates[0].statuses], rows, 2
    )


def _number(value: float, floor: float = -1.0) -> str:
    if not math.isfinite(value):
        return "pending" if math.isnan(value) else "failed"
    if value <= floor * (1 + 1e-9):
        return f"< {floor:.0e}"
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def _interval(pair: dict[str, float], name: str, written: Callable[[float], str]) -> str:
    value, low, high = (pair[name + end] for end in ("", "_low", "_high"))
    if math.isnan(value):
        return ""
    return written(value) + ("" if math.isnan(low) else f" [{written(low)}, {written(high)}]")


def _usual_setting(swept: list[str], columns: list[np.ndarray]) -> str:
    if not swept or not len(columns[0]):
        return ""
    values, count = Counter(zip(*(c.tolist() for c in columns), strict=True)).most_common(1)[0]
    texts = (f"{value:.12g}" if type(value) is float else value for value in values)
    described = ", ".join(f"{name} = {text}" for name, text in zip(swept, texts, strict=True))
    return f"{described} ({count} of {len(columns[0])} seeds)"


def _counts(status: np.ndarray) -> tuple[int, int, int]:
    pending = int((status == "pending").sum())
    return int((status != "ok").sum()) - pending, pending, status.size


def _unfinished(failed: int, pending: int, trials: int) -> str:
    return f"{failed:,} of {trials:,}" + (f"; {pending:,} pending" if pending else "")
