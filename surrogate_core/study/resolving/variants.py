"""The variants of a problem, which swept settings and lists of noise levels make."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from surrogate_core.core.problem import Problem
from surrogate_core.study.file.settings_schema import SettingsEntry

MOST_PROBLEMS = 100_000  # in one experiment
NoiseLevels = Mapping[str, float | Sequence[float]]


def settings_of(entry: SettingsEntry) -> Iterator[dict[str, Any]]:
    """Yield every combination of an entry's swept settings. Without a sweep, that is one."""
    return _combinations(entry.sweep)


def as_coordinates(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return swept settings under names that leave `function` and `suite` their meanings."""
    return {name + "_" * (name in ("function", "suite")): each for name, each in settings.items()}


def labelled(name: str, settings: Mapping[str, Any]) -> str:
    """Return the label of a variant, such as `wing (mach=0.5, noise=0.01)`."""
    if not settings:
        return name
    written = ", ".join(f"{setting}={value}" for setting, value in settings.items())
    is_variant = name.endswith(")") and "=" in name
    return f"{name[:-1]}, {written})" if is_variant else f"{name} ({written})"


def with_noise(label: str, problem: Problem, noise: NoiseLevels) -> dict[str, Problem]:
    """Return a problem under each combination of the levels of noise, by label."""
    lists = {kind: levels for kind, levels in noise.items() if isinstance(levels, Sequence)}
    variants = {}
    for swept in _combinations(lists):
        given: dict[str, Any] = {**noise, **swept}
        levels = {kind: level for kind, level in given.items() if level}
        if "ripple" not in levels:
            wavelength = levels.pop("ripple_wavelength", None)
            if wavelength in lists.get("ripple_wavelength", ())[1:]:
                continue  # the tests would count one problem twice
        is_alone = len(swept) == 1 and "noise" not in problem.coordinates
        named = {"noise" if is_alone else f"noise_{kind}": level for kind, level in swept.items()}
        about = {"function": label} | problem.coordinates | named
        shown = {name: repr(level).removesuffix(".0") for name, level in named.items()}
        variants[labelled(label, shown)] = replace(problem, noise=levels, coordinates=about)
    return variants


def _combinations(lists: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
