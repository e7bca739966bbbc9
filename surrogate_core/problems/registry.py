"""Every built-in problem and suite, by name."""

from dataclasses import replace

from surrogate_core.problems.analytic import ANALYTIC
from surrogate_core.problems.constrained import CONSTRAINED
from surrogate_core.problems.design import DESIGN
from surrogate_core.problems.devices import DEVICES
from surrogate_core.problems.large import LARGE
from surrogate_core.problems.more_wild import MORE_WILD
from surrogate_core.problems.rough import ROUGH

SUITES = {
    "engineering": ANALYTIC | DEVICES,
    "rough": ROUGH,
    "more_wild": MORE_WILD,
    "constrained": CONSTRAINED,
    "large": LARGE,
    "design": DESIGN,
}
PROBLEMS = {
    name: replace(formula, name=name)
    for suite in SUITES.values()
    for name, formula in suite.items()
}
