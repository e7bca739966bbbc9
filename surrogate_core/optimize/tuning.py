"""The constants of the SVR trust region that were chosen by experiment."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Self

from surrogate_core.core.errors import SettingError, require_number


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The constants of `svr_trust_region` that were chosen by experiment.

    The defaults were tuned together, so change them to study the solver, and not to solve one
    problem. Every field is a number above 0, except that a `cubic_memory` may be 0.

    Lengths are in radii of the trust region, and sizes of noise are in its standard deviations. A
    *gradient* is n + 1 calls. The *error* is the model's recent error of prediction, and its
    *variation* is its largest coefficient across the region. Near a kink, each field that starts
    with `rough_` replaces the field of the same name without it. Those that start with `paper_`
    belong to the published variant, which otherwise uses only the ones that calibrate the axes.

    Raises
    ------
    ValueError
        A field is not a number in its range.

    Examples
    --------
    >>> from scipy.optimize import minimize, rosen
    >>> options = {"tuning": Tuning(shrink=0.5, grow=3)}
    >>> minimize(rosen, [-1.2, 1.0], method=svr_trust_region, options=options).x.round(4)
    array([1., 1.])
    """

    # The radius and the region's shape
    grow: float = 2.0
    """The radius's factor after a long, good step."""
    shrink: float = 0.7
    """The radius's factor after a poor step."""
    shrink_fast: float = 0.48
    """The radius's factor after a short step."""
    good_ratio: float = 0.82
    """The ratio of actual to predicted decrease above which a step is good."""
    poor_ratio: float = 0.12
    """The ratio of actual to predicted decrease below which a step is poor."""
    long_step: float = 0.7
    """The length above which a step is long."""
    short_step: float = 0.13
    """The length below which a step is short."""
    trusted_error: float = 0.1
    """The error, over the least curvature, below which the radius may drop to a short step's."""
    shaping: float = 0.19
    """The share of the way to a region in which the model is round that one iteration goes."""
    slope_weight: float = 0.62
    """The share of the slope that curvature must exceed before it shapes the region."""

    # The model
    level_change: float = 100.0
    """How many errors the constant term may change by from one model to the next."""
    gradient_change: float = 21.0
    """How many errors the gradient may change by."""
    hessian_change: float = 9.2
    """How many errors the Hessian may change by."""
    cubic_change: float = 0.32
    """How many errors the cubic term may change by."""
    quartic_change: float = 0.073
    """The expected size of the quartic term, in errors."""
    first_change: float = 24.0
    """How many times further the gradient and Hessian may change in a descent's first model."""
    cubic_memory: float = 0.38
    """The share of the cubic term that the next model starts from."""
    near_residual: float = 0.0029
    """The residual expected of any sample, in errors."""
    far_residual: float = 0.0096
    """The further residual, in errors, for each unit of a sample's distance to the power 4."""
    rise_residual: float = 0.0013
    """The further residual, as a share of a sample's rise above the centre."""
    points_per_term: float = 1.1
    """The number of samples in a fit for each term of a quadratic."""
    extra_points: int = 28
    """The number of further samples in a fit."""
    most_points: int = 200
    """The most samples in a fit without noise, unless that is under three for each input."""
    error_memory: int = 5
    """The number of recent predictions whose median miss is the error."""
    error_order: float = 1.4
    """The power of the radius with which the error is taken to grow."""
    least_spread: float = 0.42
    """The spread of nearby samples, in any direction, below which a call is spent to widen it."""
    sample_reach: float = 2.7
    """The distance within which samples count as nearby."""
    sample_spacing: float = 0.2
    """The least distance between the earlier calls that a restart reuses."""

    # Kinks and plateaus
    neutral_digits: float = 0.4
    """The digits of the variation that a descent's models are at first taken to predict."""
    kink_digits: float = 0.17
    """The mean digits predicted below which the function counts as rough."""
    smooth_digits: float = 0.5
    """The mean digits predicted above which the function counts as smooth again."""
    digits_memory: float = 3.0
    """The memory of that mean, in multiples of n + 1 models."""
    kink_shrinkage: float = 4.0
    """How many times the radius must shrink, with few digits predicted, to show roughness."""
    kink_fall: float = 1000.0
    """The fall of the radius over which curvature is compared, to judge a descent's end."""
    kink_order: float = 1.75
    """The power of that fall which the curvature must fall by, if there is no kink."""
    constrained_kink: float = 1e-3
    """The share of curvature over radius that must remain, to show a kink at a constraint."""
    heavy_tail: float = 25.0
    """The ratio of high to low nearby rises at which all but the low ones are compressed."""
    plateau_ratio: float = 3e-4
    """The ratio of actual to predicted change below which a long step has met a plateau."""
    plateau_grow: float = 1.5
    """The radius's factor on a plateau."""
    most_plateaus: int = 8
    """The most times that a plateau makes the radius grow in one descent."""
    most_ties: int = 2
    """The number of steps, each lost in the values' last digit, that ends a descent."""
    rough_shrink: float = 0.92
    """A slow `shrink`, so that the region turns along a kink before it is too small to follow."""
    rough_shrink_fast: float = 0.7
    """The value of `shrink_fast` near a kink."""
    rough_good_ratio: float = 0.3
    """The value of `good_ratio` near a kink."""
    rough_slope_weight: float = 0.3
    """The value of `slope_weight` near a kink."""
    rough_hessian_change: float = 22.0
    """The value of `hessian_change` near a kink."""
    rough_cubic_change: float = 0.02
    """The value of `cubic_change` near a kink."""
    rough_quartic_change: float = 0.005
    """The value of `quartic_change` near a kink."""
    rough_cubic_memory: float = 0.0
    """The value of `cubic_memory` near a kink."""
    rough_near_residual: float = 0.4
    """A large `near_residual`, since no polynomial interpolates a kink."""
    rough_far_residual: float = 0.06
    """The value of `far_residual` near a kink."""
    rough_rise_residual: float = 0.03
    """The value of `rise_residual` near a kink."""
    rough_extra_points: int = 75
    """The value of `extra_points` near a kink."""

    # Noise
    noise_memory: int = 20
    """The number of recent pairs of calls from which the noise is estimated."""
    noise_floor: float = 0.4
    """The least error that a fit assumes, in deviations."""
    noise_tube: float = 0.5
    """The half width ε of the SVR's tube, in deviations."""
    noisy_points_per_term: float = 2.6
    """The value of `points_per_term` in noise."""
    noisy_most_points: int = 500
    """The most samples in a fit in noise."""
    noisy_reach: float = 1.7
    """The distance within which every sample joins a fit in noise."""
    noisy_cubic: float = 0.18
    """The size of the cubic term in noise, as a share of the curvature."""
    noisy_quartic: float = 0.04
    """The size of the quartic term in noise, as a share of the curvature."""
    visible_decrease: float = 2.0
    """The deviations that a step must promise, to be judged by its own value."""
    noisy_step: float = 0.46
    """The share of a step that is taken when it promises less."""
    unchecked_step: float = 0.6
    """The length below which that share is taken without a call."""
    noisy_curvature: float = 7.8
    """The curvature across the region, in deviations, that the radius aims for."""
    most_noisy_curvature: float = 80.0
    """The curvature that the radius aims for while the model is all but exact."""
    exact_error: float = 0.2
    """The error, in deviations, below which the model is all but exact."""
    least_variation: float = 14.0
    """The change of the model across the region, in deviations, below which the radius grows."""
    noisy_patience: float = 60.0
    """The gradients without a change beyond the noise that end a run."""

    # Outliers and failed calls
    outlier_errors: float = 3.6
    """How many errors a value may miss its prediction by before it is measured again."""
    confirm_after: int = 3
    """The number of unsuccessful steps in a row after which the centre is measured again."""
    reconfirm_after: int = 8
    """The number after which, and after twice which, even a confirmed centre is measured again."""
    last_calls: int = 5
    """The number of calls at the end that confirm the centre, if there have been outliers."""
    penalty_rise: float = 1e3
    """The rise, over the variation, from which a value is a penalty and counts as a failure."""
    compressed_penalty: float = 100.0
    """How many times higher a penalty must be while values are compressed."""
    retry_patience: int = 3
    """The number of failed points that are retried in vain before retrying stops."""
    wall_reach: float = 4.0
    """The distance within which calls place the wall between good and failed ones."""
    wall_position: float = 0.3
    """The wall's place in the gap, from 0 at the good calls to 1 at the failed ones."""
    crossing_patience: int = 4
    """The number of failed steps before the first try to cross a region where calls fail."""

    # Ripples
    ripple_collapse: float = 16.0
    """The fall of the radius that calls for a test for a ripple."""
    ripple_progress: float = 0.5
    """The relative change in value that explains such a fall without a ripple."""
    ripple_digits: float = 0.3
    """The mean digits predicted during a fall above which no second test is needed."""
    ray_length: float = 2.0
    """The length of the ray of calls in a test, in radii before the fall."""
    ray_growth: float = 8.0
    """The fall to assume for a test where there has been none."""
    ray_scatter: float = 0.3
    """How far a ray strays from the region's longest axis."""
    ray_zoom: float = 4.0
    """The ratio of the lengths of two rays that are compared."""
    ray_agreement: float = 2.5
    """The largest ratio of two rays' roughness at which they show the same ripple."""
    ripple_retest: float = 50.0
    """The gradients between two tests of a rough function."""
    ripple_remeasure: float = 4.0
    """The gradients between two measurements of a ripple's size."""
    ripple_patience: float = 20.0
    """The gradients without gain that end smoothing. No test starts with fewer left."""
    ripple_reserve: float = 6.0
    """The gradients at the end of the budget that are kept for exact values."""
    ripple_shrink: float = 0.2
    """The radius's factor when smoothing ends."""
    shallowest_trough: float = 0.3
    """The least fall below the smoothed value, in deviations, that confirms a ripple."""
    deepest_trough: float = 4.0
    """The fall below the smoothed value, in deviations, that refutes a ripple."""
    widest_ripple: float = 0.05
    """The radius, over the box's narrowest side, above which roughness means many minima."""

    # Restarts
    effort: float = 2.0
    """The multiple of the calls that found the best point at which restarts end."""
    multimodal_effort: float = 5.0
    """The value of `effort` once a second minimum has been met."""
    least_gain: float = 1e-6
    """The relative gain below which a restart has only confirmed the best point."""
    widest_at_best: float = 0.3
    """The largest radius of a restart at the best point, over the box's narrowest side."""
    widest_elsewhere: float = 0.1
    """The largest radius of a restart elsewhere, over the box's narrowest side."""
    abandon_radius: float = 0.1
    """The share of its first radius at which a restart that is not ahead ends."""
    patient_abandon_radius: float = 0.01
    """That share for a restart on a rough function, or away from the best point."""
    merge_distance: float = 0.5
    """The distance from the best point within which a restart has returned to it."""
    hopeless_lag: float = 10.0
    """The lag behind the best point, over the variation, that shows another minimum."""
    multimodal_lag: float = 2.0
    """The value of `hopeless_lag` once a second minimum has been met."""
    second_descent: float = 0.3
    """The distance and radius, in starting radii, of a descent that checks an end at a kink."""
    most_second_descents: int = 3
    """The number of such descents in a row that may end higher before the run has stalled."""

    # Calibration of the axes
    common_widening: float = 1.4
    """The most that all axes start wider by, as small entries of x0 tend to understate scales."""
    widening_power: float = 0.3
    """The power of its remaining room that each axis starts wider by."""
    most_room: float = 30.0
    """The most room that counts for this."""
    faint_response: float = 0.03
    """The response, over the strongest one, below which an axis may be too short."""
    straight_response: float = 0.05
    """The bend, over the response, below which an axis has room to grow."""
    visible_response: float = 10.0
    """The deviations that a response must exceed to count."""
    least_response: float = 1e-3
    """The share of the value that stands in for the strongest response, if all are fainter."""
    overshoot: float = 1e6
    """The rise in both directions, over the value, that shows an axis to be too long."""
    largest_rescaling: float = 1e3
    """The largest factor by which one round changes an axis."""
    noisy_rescaling: float = 8.0
    """The factor by which an axis grows when its response is lost in noise."""

    # The published variant
    paper_shrink: float = 0.5
    """The factor τ₁ by which the radii shrink."""
    paper_grow: float = 2.0
    """The factor τ₂ by which the radii grow."""
    paper_accept: float = 0.1
    """The ratio η of actual to predicted decrease from which a step is taken."""
    paper_expand: float = 0.6
    """The ratio η₁ above which a step to the boundary makes the radii grow."""
    paper_tube: float = 1e-6
    """The SVR's ε at the starting radius, over the sample's largest change in value."""
    paper_gradient: float = 1e3
    """The length of the first gradient in starting radii, which sets f's unit in δ ≤ βπ."""
    paper_sample_radius: float = 0.5
    """The first sample radius δ, over Δ. Less helps smooth problems, but drowns in any noise."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            require_number(field.name, value, zero=field.name.endswith("cubic_memory"))
            if field.type is int and not isinstance(value, Integral):
                raise SettingError(field.name, f"must be a whole number, not {value!r}.")

    @cached_property
    def near_kink(self) -> Self:
        """The tuning in which the `rough_` fields have replaced their namesakes."""
        names = (field.name for field in fields(self))
        return replace(self, **{n: getattr(self, f"rough_{n}", getattr(self, n)) for n in names})
