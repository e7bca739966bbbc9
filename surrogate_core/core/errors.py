"""Errors that users can act on, and the words for them."""

import math
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from numbers import Real

GO_ON = "Finished trials are kept; run again to go on."


class InputError(Exception):
    """A file, folder or option that the user must change. The command shows it and exits 2.

    Examples
    --------
    >>> try:
    ...     open_results("nowhere")
    ... except InputError as error:
    ...     print(error)
    There are no results at nowhere. Run the study first.
    """


class RunError(Exception):
    """The run cannot finish now, but can later. The command shows it and exits 1."""


class CannotCall(BaseException):
    """The signal that leaves a trial pending. It is no Exception, so no solver can swallow it."""


class SettingError(ValueError):
    """A model or solver was given a value that it cannot use."""

    def __init__(self, setting: str, reason: str) -> None:
        super().__init__(setting, reason)
        self.setting = setting

    def __str__(self) -> str:
        return " ".join(self.args)


def suggest(word: str, valid: Collection[str]) -> str:
    """Return sentences that give the nearest valid spelling, and the choices if they are few."""
    by_lower_case = {name.lower(): name for name in valid}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.5)
    sentences = [f"Did you mean '{by_lower_case[name]}'?" for name in nearest]
    if 0 < len(valid) <= 20:
        sentences.append(f"Choose from: {', '.join(valid)}.")
    return " ".join(sentences)


def one_of(what: str, name: str | None, choices: list[str]) -> str:
    """Return the choice that a user names, or the only one. Otherwise raise InputError."""
    if name in choices or (name is None and len(choices) == 1):
        return name or choices[0]
    if name is None and choices:
        raise InputError(f"Name one {what}: {', '.join(choices)}.")
    raise InputError(
        f"There is no {what}{f' {name!r}' * bool(name)}. {suggest(name or '', choices)}"
    )


def one_problem(
    what: str, problems: Mapping[str, Collection[str]], experiment: str | None, problem: str | None
) -> tuple[str, str]:
    """Return the experiment and the problem that a user means, given each experiment's problems."""
    with_it = [name for name, its in problems.items() if problem in its]
    name = one_of(what, experiment, with_it or list(problems))
    return name, one_of("problem", problem, list(problems[name]))


def printable(text: str) -> str:
    """Return text with its control characters escaped, so that it cannot steer the terminal."""
    return "".join(
        mark if mark.isprintable() or mark == "\n" else repr(mark)[1:-1] for mark in text
    )


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingError(setting, f"cannot be {value!r}. {suggest(str(value), choices)}")


def require_finite(setting: str, value: object) -> float:
    if not isinstance(value, int | float) or isinstance(value, bool) or not abs(value) <= 1e300:
        raise SettingError(setting, f"must be a number, not {value!r:.80}.")
    return float(value)


def require_whole(setting: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        hint = " Put a list of values under sweep." * isinstance(value, list)
        wanted = f"a whole number from {least} to {most:,}"
        raise SettingError(setting, f"must be {wanted}, not {value!r:.80}.{hint}")


def require_number(
    setting: str, value: object, *, zero: bool = False, or_else: str | None = None
) -> None:
    """Accept a finite positive number, 0 if `zero`, or the value `or_else` that means 'default'."""
    if isinstance(value, Real) and not isinstance(value, bool):
        if math.isfinite(value) and (float(value) > 0 or (zero and value == 0)):
            return
    elif value == or_else:
        return
    wanted = "a number, 0 or more" if zero else "a number above 0"
    alternative = f" or '{or_else}'" if or_else else ""
    raise SettingError(setting, f"must be {wanted}{alternative}, not {value!r}.")
