"""Every built-in problem and suite, by name."""

from surrogate_core.problems.analytic import ANALYTIC
from surrogate_core.problems.more_wild import MORE_WILD

PROBLEMS = ANALYTIC | MORE_WILD
SUITES = {"more_wild": tuple(MORE_WILD)}
