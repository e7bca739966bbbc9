"""The formulas of derived outputs."""

import math

import pytest

from surrogate_core.core.arithmetic import evaluate, names_in

VALUES = {"a": 3, "b": 0.5}


@pytest.mark.parametrize(
    "formula",
    ["a / b - -1", "-a ** 2 * pi", "max(a, b, 4) + min(a, b)", "sqrt(a) * log(b) + abs(-b)", "1e3"],
)
def test_a_formula_has_python_s_value(formula):
    assert evaluate(formula, VALUES) == pytest.approx(eval(formula, vars(math) | VALUES))


@pytest.mark.parametrize("formula", ["a / 0", "log(-a)", "a + c", "9**9**9**9", "max(a, c)"])
def test_a_formula_without_a_value_is_nan(formula):
    assert math.isnan(evaluate(formula, VALUES))


@pytest.mark.parametrize(
    "formula",
    ["__import__('os')", "a.real", "a[0]", "a if b else 1", "a ^ 2", "'a'", "", "sqrt(a, b)"],
)
def test_anything_but_arithmetic_is_refused(formula):
    with pytest.raises(ValueError, match=r"function|arithmetic|power|formula"):
        names_in(formula)


def test_the_longest_formulas_are_read_or_refused_in_words():
    assert evaluate("-" * 499 + "a", VALUES) == -3
    with pytest.raises(ValueError, match="at most 500"):
        names_in("-" * 5000 + "a")


def test_a_value_called_pi_is_not_the_constant():
    assert (evaluate("2 * pi", {"pi": 4.0}), names_in("pi * r")) == (8, ["r"])
