"""`SurrogateSearch`, which is `surrogate_search` for a loop that the user runs in Python."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from surrogate_core.core.errors import require_choice
from surrogate_core.core.evaluation import Evaluation
from surrogate_core.core.inputs import REAL, InputType, Value, read_input
from surrogate_core.core.limits import read_limits
from surrogate_core.core.space import Space
from surrogate_core.optimize.search.optimizer import GlobalSearch


class SurrogateSearch:
    """A global optimiser for costly functions, which suggests designs and ingests their results.

    It has the methods of a gest-api generator. Results may come back in any order, and may be of
    designs that it did not suggest.

    Parameters
    ----------
    bounds : dict
        Each input by name, as in a study: ``(lowest, highest)``, a fixed number,
        ``{"range": ..., "log": True}``, the same with ``"integer"``, or ``{"choices": ...}``.
    output : str
        The name of the objective.
    goal : {"min", "max"}, default "min"
        Whether the objective should be low or high.
    constraints : dict, optional
        Limits by the name of their output, each ``{"min": ...}``, ``{"max": ...}`` or both.
    seed : int or None, default 0
        The same seed and the same results give the same suggestions.
    noisy : bool, default False
        Whether the objective is known to be noisy. If not, the search tests for that.

    Examples
    --------
    >>> search = SurrogateSearch(
    ...     {"width": (1, 10), "plies": {"range": (1, 8), "integer": True}},
    ...     output="mass",
    ...     constraints={"stress": {"max": 25}},
    ... )
    >>> def simulate(width, plies):
    ...     return {"mass": width * plies + plies**2, "stress": 1000 / (width * plies**2)}
    >>> for _ in range(10):
    ...     search.ingest([design | simulate(**design) for design in search.suggest(4)])
    >>> best = search.best_design()
    >>> best["plies"], round(best["mass"], 1)
    (3, 22.3)
    """

    def __init__(
        self,
        bounds: Mapping[str, Any],
        output: str,
        goal: str = "min",
        constraints: Mapping[str, Any] | None = None,
        seed: int | None = 0,
        noisy: bool = False,
    ) -> None:
        require_choice("goal", goal, ("min", "max"))
        if not isinstance(bounds, Mapping) or not bounds:
            raise ValueError("'bounds' gives each input's range by name, as in {'span': (8, 12)}.")
        if not isinstance(constraints or {}, Mapping):
            raise ValueError("'constraints' gives limits by name, as in {'stress': {'max': 160}}.")
        self._output, self._sign, self._limits = output, 1 if goal == "min" else -1, []
        try:
            for name in bounds:
                if not np.isfinite(read_input(bounds[name])[0]).all():
                    raise ValueError("A global search needs two finite bounds.")
            for name, given in (constraints or {}).items():
                self._limits += read_limits(name, given)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        self._space = space = Space.of(bounds)
        centre = space.from_unit_cube(np.full(space.inputs, 0.5))
        self._search = GlobalSearch(
            centre, space=space, limits=len(self._limits), noisy=noisy, seed=seed
        )
        self._feasible: dict[bytes, dict[str, Any]] = {}

    def suggest(self, num_points: int | None = None) -> list[dict[str, Value]]:
        """Return so many designs, or one, by input name. A finite space may have fewer left."""
        count = 1 if num_points is None else num_points
        if not isinstance(count, Integral) or count < 0:
            raise ValueError(f"The number of points must be a whole number, not {count!r}.")
        return [self._space.named(x) for x in self._search.suggest(count)]

    def ingest(self, results: Iterable[Mapping[str, Any]]) -> None:
        """Take designs with their outputs added. An output of None or NaN marks a failed call.

        Further keys are ignored, and so are designs outside the bounds.
        """
        if isinstance(results, Mapping):
            raise ValueError("Give a list of results, even if there is only one.")
        pairs = [(dict(result), self._evaluation(result)) for result in results]
        self._search.ingest([evaluation for _, evaluation in pairs])
        self._feasible |= {each.x.tobytes(): result for result, each in pairs if not each.violation}

    def best_design(self) -> dict[str, Any] | None:
        """Return the best result that keeps every limit, as it was ingested, or None.

        Under noise, that may not be the lowest value, if the calls around it show that to be luck.
        """
        best = self._feasible.get(self._search.recommend().tobytes())
        return best and dict(best)

    def finalize(self, results: Iterable[Mapping[str, Any]] | None = None) -> None:
        """Take any last results. There is nothing to release."""
        self.ingest(results or [])

    def _evaluation(self, result: Mapping[str, Any]) -> Evaluation:
        inputs = [_number(result, *each) for each in self._space.type_of.items()]
        for (name, kind), number in zip(self._space.type_of.items(), inputs, strict=True):
            if not math.isfinite(number) or (kind.integer and not number.is_integer()):
                raise ValueError(f"The input {name!r} cannot be {result[name]!r}.")
        x, value = np.array(inputs) + 0.0, self._sign * _number(result, self._output)
        if not math.isfinite(value):  # then the other outputs need not be there
            return Evaluation(0, x, math.nan)
        excess = tuple(limit.excess(_number(result, limit.output)) for limit in self._limits)
        return Evaluation(0, x, value if np.isfinite(excess).all() else math.nan, excess=excess)


def _number(result: Mapping[str, Any], name: str, kind: InputType = REAL) -> float:
    if name not in result:
        raise ValueError(f"A result has no {name!r}, only {', '.join(map(repr, result)):.200}.")
    try:
        return math.nan if result[name] is None else kind.number(result[name])
    except (TypeError, ValueError) as error:
        reason = error if kind.choices else f"{result[name]!r:.80} is not a number."
        raise ValueError(f"{name}: {reason}") from None
