"""Everything that one descent carries from an iteration to the next."""

from dataclasses import InitVar, dataclass, field
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.trust_region.evaluator import RobustEvaluator
from surrogate_core.optimize.trust_region.kinks import KinkDetector
from surrogate_core.optimize.trust_region.model import RegionModel
from surrogate_core.optimize.trust_region.region import Region, Step
from surrogate_core.optimize.tuning import Tuning


class Start(NamedTuple):
    """The centre, its value and the radius with which a descent begins."""

    x: Array
    value: float
    radius: float


@dataclass
class Progress:
    """The centre's value when it last changed by more than the noise, and the calls until then."""

    value: float
    calls: int

    def idle_calls(self, state: "TrustRegionState") -> int:
        """Return the number of calls since that change."""
        if abs(state.value - self.value) > state.noise:
            self.value, self.calls = state.value, state.calls
        return state.calls - self.calls


@dataclass
class RippleState:
    """What a descent knows of a ripple, which is noise that repeats at the same x."""

    radius: float  # before the radius's latest fall
    value: float  # likewise
    progress: Progress  # while smoothing
    may_test: bool = True
    fewest_digits: float = np.inf  # that the models predicted during that fall
    ceiling: float = np.inf  # the largest ripple that the last test could have missed
    spacing: float = 0.0  # of the calls that showed the ripple
    next_test: float = 0  # the number of calls at which to test or to measure again
    smoothed: float = np.inf  # the centre's value when smoothing ended
    deviation: float = 0.0  # the ripple's size when smoothing ended


@dataclass
class TrustRegionState:
    """The state of one descent. The evaluator and the random generator belong to the whole run."""

    tuning: Tuning
    evaluator: RobustEvaluator
    rng: np.random.Generator
    is_quadratic: InitVar[bool]
    region: Region
    value: float  # at the centre; in noise it is the model's
    is_rough: InitVar[bool]  # whether an earlier descent ended here with signs of a kink
    last_step: Step = field(init=False)  # that the last model proposed
    unsuccessful: int = 0  # steps in a row that did not beat the centre
    ties: int = 0  # steps that promised less than the last digit, and gave the centre's value
    plateaus: int = 0  # times that the radius has grown on a plateau
    failed_steps: int = 0  # since the last try to cross a region where calls fail
    crossings: int = 0  # such tries in a row that gained nothing
    far_side: Start | None = None  # the lowest point that they reached, if no lower than the centre
    is_resumed: bool = False  # whether an earlier run's calls are its first samples

    def __post_init__(self, is_quadratic: bool, is_rough: bool) -> None:
        self.model = RegionModel(self.region, self.evaluator.noise, is_quadratic, self.tuning)
        self.model.samples.add(self.region.centre, self.value)
        self.kinks = KinkDetector(self.region.dimension, is_rough, self.tuning)
        self.ripple = RippleState(self.region.radius, self.value, Progress(self.value, self.calls))

    @property
    def calls(self) -> int:
        return self.evaluator.budget.used

    @property
    def noise(self) -> float:
        """The standard deviation of a value at the centre."""
        return self.evaluator.noise.at(self.value)

    @property
    def is_tied(self) -> bool:
        """Whether the values have too few digits to show a further gain."""
        return self.ties >= self.tuning.most_ties

    @property
    def is_stuck(self) -> bool:
        return self.unsuccessful > 10 * self.region.dimension + 20 and not self.evaluator.noise

    @property
    def is_doubtful(self) -> bool:
        """Whether a kink or a plateau, and not a minimum, may be what holds the centre."""
        return self.kinks.is_rough or self.is_stuck or self.is_tied

    @property
    def accuracy(self) -> float:
        """The amount by which a value may be lower, unseen, at this radius and rounding."""
        rounding = 3 * self.model.samples.resolution(self.value) if self.is_tied else 0.0
        unseen = self.model.quadratic.variation + self.model.error
        return unseen + (rounding if rounding < np.inf else 0.0)

    def random_direction(self) -> Array:
        direction = self.rng.standard_normal(self.region.dimension)
        return direction / np.linalg.norm(direction)

    def move(self, x: Array, value: float) -> None:
        """Make x the centre."""
        self.model.move_centre(x)
        self.value, self.unsuccessful = value, 0

    def sample(self, x: Array) -> float:
        """Return the value at x, and add it to the model's samples unless the call failed."""
        if not np.isnan(value := self.evaluator.measure(x)):
            self.model.samples.add(x, value)
        return value
