"""Every built-in problem and suite, by name."""

from surrogate_core.problems.analytic import ANALYTIC
from surrogate_core.problems.constrained import CONSTRAINED
from surrogate_core.problems.devices import DEVICES
from surrogate_core.problems.large import LARGE
from surrogate_core.problems.more_wild import MORE_WILD
from surrogate_core.problems.rough import ROUGH

PROBLEMS = ANALYTIC | DEVICES | ROUGH | MORE_WILD | CONSTRAINED | LARGE
SUITES = {
    "engineering": (*ANALYTIC, *DEVICES),
    "rough": tuple(ROUGH),
    "more_wild": tuple(MORE_WILD),
    "constrained": tuple(CONSTRAINED),
    "large": tuple(LARGE),
}
