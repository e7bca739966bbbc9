"""A problem of a plug-in suite, as a source of values."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator
from scipy.optimize import LinearConstraint

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.errors import CannotCall
from surrogate_core.core.feasible_set import listed
from surrogate_core.core.space import Space
from surrogate_core.core.suite_problem import Members, SuiteProblem
from surrogate_core.core.targets import is_ours, load
from surrogate_core.sources.formula import Formula


class Code(Protocol):
    """The fingerprint of a suite's source and of its packages."""

    @property
    def version(self) -> bytes: ...

    @property
    def libraries(self) -> dict[str, str]: ...

    @property
    def modules(self) -> dict[str, str]: ...

    def now(self) -> Self: ...


class Member(NamedTuple):
    """A suite's problem by name. Each process builds it anew, so it need not be picklable."""

    target: str  # the suite, as module:attribute
    settings: str  # as JSON
    name: str

    def built(self) -> SuiteProblem:
        return _built(self)


@lru_cache(maxsize=256)
def members_of(target: str, settings: str) -> Members:
    """Return what a suite gives for some settings, which are written as JSON."""
    if not isinstance(members := load(target)(**json.loads(settings)), Mapping):
        raise TypeError(f"A suite returns its problems by name, not a {type(members).__name__}.")
    return members


@lru_cache(maxsize=2048)
def _built(member: Member) -> SuiteProblem:
    found = members_of(member.target, member.settings)[member.name]
    if not isinstance(found := found() if callable(found) else found, SuiteProblem):
        raise TypeError(f"It must be a SuiteProblem, not a {type(found).__name__}.")
    return found


@dataclass(frozen=True)
class _Values:
    """The function of a member, in the form that `Formula` takes."""

    member: Member

    def __call__(self, x: Array) -> Any:
        # The function gets a copy, since it might change its argument.
        problem = _built(self.member)
        value = problem.objective(x.copy())
        if problem.inequalities is None:
            return value
        return np.append(value, problem.inequalities(x.copy()))


@dataclass(frozen=True, eq=False, kw_only=True)
class SuiteFormula(Formula):
    """A formula that a suite builds. Its version is that of the suite's code and packages."""

    member: Member
    code: Code
    defining: dict[str, Any]  # the suite's settings, less those that only select its problems
    has_own_noise: bool

    @classmethod
    def of(cls, member: Member, code: Code, defining: dict[str, Any]) -> Self:
        """Return the formula of a member, or raise an error that says what is wrong with it."""
        given = member.built()
        space = _space(given)
        start = space.starting_point(member.name, 0)
        with np.errstate(all="ignore"):
            limits = np.size(given.inequalities(start)) if given.inequalities else 0
        return cls(
            _Values(member),
            space.inputs,
            float(given.minimum),
            space.bounds,
            space.start,
            space.constraints,
            name=member.name,
            types=space.types,
            limits=limits,
            names=space.names,
            member=member,
            code=code,
            defining=defining,
            has_own_noise=given.noise is not None,
        )

    @cached_property
    def version(self) -> bytes:
        # The minimum counts, since noise is measured from it. Its last digits may differ by CPU.
        return digest(self.member.target, self.code.version, self.defining, f"{self.offset:.7g}")

    @property
    def is_ours(self) -> bool:
        """Whether its suite ships with surrogate-core."""
        return is_ours(self.member.target)

    @property
    def bare(self) -> Callable[[Array], float]:
        # Our own suites are known to leave their argument as it is.
        return self.member.built().objective if self.is_ours else self.function

    @property
    def offset(self) -> float:
        return 0.0 if math.isnan(self.minimum) else self.minimum

    @property
    def own_noise(self) -> Callable[[float, Generator], float] | None:
        return self.member.built().noise if self.has_own_noise else None

    @property
    def packages(self) -> dict[str, str]:
        return self.code.libraries

    @property
    def modules(self) -> dict[str, str]:
        return self.code.modules

    @property
    def facts(self) -> dict[str, Any]:
        return {"kind": "suite", "version": self.name}

    def _require_own_version(self) -> None:
        if (version := self.code.version) not in _found_here:
            if self.code.now().version != version:
                suite = self.member.target
                raise CannotCall(f"A worker has another version of '{suite}' or of its packages.")
            _found_here.add(version)


_found_here: set[bytes] = set()  # the versions of suites that this process is known to have


def _space(given: SuiteProblem) -> Space:
    bounds, start = given.bounds, None
    if given.x0 is not None:
        start = tuple(np.ravel(given.x0).astype(float).tolist())
    if bounds is None:
        space = Space(tuple(f"x{k + 1}" for k in range(len(start or ()))))
    elif isinstance(bounds, Mapping):
        space = Space.of(bounds)
    else:
        ranges = bounds.tolist() if isinstance(bounds, np.ndarray) else bounds
        space = Space.of({f"x{k + 1}": each for k, each in enumerate(ranges)})
    if start and (len(start) != space.inputs or not np.isfinite(start).all()):
        raise ValueError(f"Its x0 must be {space.inputs} finite numbers.")
    space, linear = space.started_at(start), tuple(listed(given.linear))
    if not start and not space.is_bounded:
        raise ValueError("It needs finite bounds or an x0.")
    if not all(isinstance(each, LinearConstraint) for each in linear):
        raise ValueError("Its `linear` must hold SciPy's LinearConstraint objects.")
    return replace(space, constraints=linear)
