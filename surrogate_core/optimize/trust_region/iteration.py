"""The trust-region iteration, which takes one descent from its start to a local minimum."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.optimize.trust_region import sampling
from surrogate_core.optimize.trust_region.hidden_constraints import cross_if_blocked, nearby_wall
from surrogate_core.optimize.trust_region.region import Step
from surrogate_core.optimize.trust_region.ripple import watch_for_ripple
from surrogate_core.optimize.trust_region.state import TrustRegionState

LARGEST_GROWTH = 1e15  # of the radius in one descent
MOST_IDLE = 1000  # models in a row that lead to no call, which no budget would ever end


def descend(state: TrustRegionState, final_radius: float) -> Iterator[None]:
    """Iterate until the region is too small to tell anything, pausing once in each iteration.

    `state` must hold a feasible centre with its value. A spent budget raises BudgetSpent from any
    call, and leaves the state usable.
    """
    region, model, evaluator, tuning = state.region, state.model, state.evaluator, state.tuning
    largest_radius = LARGEST_GROWTH * region.radius
    if not state.is_resumed:
        sampling.sample_axes(state)
    replicated_at, idle = state.calls, 0
    while idle < MOST_IDLE:
        calls_before = state.calls

        # 1. Check the centre's value if steps keep failing to beat it, since it may be an outlier.
        #    Two outliers can agree, so one confirmation is not the last word.
        if state.unsuccessful in (tuning.reconfirm_after, 2 * tuning.reconfirm_after):
            evaluator.confirmed.discard(region.centre.tobytes())
        is_nearly_out = evaluator.outliers and evaluator.budget.left <= tuning.last_calls
        if state.unsuccessful >= tuning.confirm_after - evaluator.noise.is_random or is_nearly_out:
            sampling.confirm_centre(state)
        # Random noise may change with the value, so measure it again now and then.
        if evaluator.noise.is_random and state.calls > replicated_at + 6 * region.dimension + 18:
            centre, replicated_at = region.centre, state.calls
            evaluator.noise.learn_from_pair(state.sample(centre), state.sample(centre))

        # 2. Fit the model. In noise, its level is a better value for the centre than any one call.
        model.fit(state.value)
        if is_noisy := bool(evaluator.noise):
            state.value = model.level
        quadratic, error, noise = model.quadratic, model.error, state.noise

        # 3. Judge whether the function has a kink here. What is lost in rounding is no sign of one.
        bend = max(quadratic.curvature + error - 1e-13 * abs(state.value), 0.0)
        relative_error = error / (quadratic.variation + 1e-300)
        model.is_near_kink = state.kinks.update(relative_error, bend, region.radius, is_noisy)

        # 4. Minimise the model in the region and the feasible set.
        step = state.last_step = _trial_step(state)
        promised = max(-model.change(step.u), 0.0)

        # 5. Try the step, unless noise would hide its outcome, and choose the radius's factor.
        if promised < tuning.visible_decrease * noise:
            _follow_model(state, step)
            factor = _factor_in_noise(state, quadratic.curvature, noise)
        else:
            factor = _try_step(state, step, promised)

        # 6. Resize the region, but never into the noise, and shape it by the model's curvature.
        #    At a constraint, the slope into it says nothing about what is left to gain.
        slope = quadratic.slope if step.is_free else min(quadratic.slope, promised)
        if slope + quadratic.curvature < tuning.least_variation * noise:
            factor = max(factor, 1.1)
        factor = min(factor, largest_radius / region.radius)
        floor = model.tuning.slope_weight * (slope + noise)
        model.resize(factor, region.reshape(quadratic, floor, tuning.shaping))
        yield

        # 7. Deal with what can hold a descent short of a minimum.
        cross_if_blocked(state)
        watch_for_ripple(state)

        # 8. Stop once nothing more can be seen, if a repeat confirms the centre.
        idle = 0 if state.calls > calls_before else idle + 1
        is_flat = model.quadratic.variation + model.error < 1e-13 * abs(state.value) + 1e-280
        is_over = region.radius < final_radius or is_flat or state.is_tied or state.is_stuck
        if is_over and sampling.confirm_centre(state):
            return


def _trial_step(state: TrustRegionState) -> Step:
    """Return the quadratic's best step, or one Newton correction of it for the cubic term."""
    region, model, wall = state.region, state.model, nearby_wall(state)
    step = region.lowest(model.quadratic, wall)
    if step.is_free:
        corrected = region.lowest(model.cubic.added_to(model.quadratic, step.u), wall)
        step = min(step, corrected, key=lambda each: model.change(each.u))
    if model.change(step.u) > 0:
        step = region.towards(step.u / 3)._replace(is_free=step.is_free)
    return step


def _try_step(state: TrustRegionState, step: Step, promised: float) -> float:
    """Move by the step if that lowers the value, and return the radius's factor."""
    model, tuning, ratio = state.model, state.model.tuning, -1.0
    if step.length > 1e-3 and promised > 1e-14 * abs(state.value):
        if np.isnan(value := sampling.sample_step(state, step)):
            state.failed_steps += 1
            # It takes about one failed call for each input to learn where a wall lies.
            return 0.5 ** (1 / state.region.dimension)
        ratio = (state.value - value + state.noise) / promised
        if abs(ratio) < tuning.plateau_ratio and _may_leave_plateau(state, step, promised):
            state.plateaus += 1
            state.kinks.note_plateau()
            return tuning.plateau_grow
        if value < state.value:
            state.move(step.x, value)
            state.ties = 0
        elif value == state.value and promised < model.samples.resolution(value):
            state.ties += 1
    state.unsuccessful += state.region.centre is not step.x

    if step.length < tuning.short_step:
        if model.slope_error < tuning.trusted_error * model.quadratic.spectrum[0][0]:
            return max(2 * step.length, 0.1)  # an accurate model has its minimum close by
    elif ratio > tuning.good_ratio and step.length > tuning.long_step:
        return tuning.grow
    elif ratio >= tuning.poor_ratio:
        return 1.0
    # Poor samples, and not a large radius, may be to blame.
    shrink = tuning.shrink_fast if step.length < tuning.short_step else tuning.shrink
    return 1.0 if sampling.improve_geometry(state) else shrink


def _may_leave_plateau(state: TrustRegionState, step: Step, promised: float) -> bool:
    """Return whether a step that changed nothing was long and promising enough to look further."""
    descended = abs(state.evaluator.first_value - state.value)
    is_worthwhile = step.length > 0.5 and promised > state.tuning.least_gain * descended
    return is_worthwhile and state.plateaus < state.tuning.most_plateaus and not state.noise


def _follow_model(state: TrustRegionState, step: Step) -> None:
    """Gather more values, and go part of the way of a step that is lost in the noise."""
    sampling.sample_around(state)
    part = state.region.towards(state.tuning.noisy_step * step.u)
    expected = state.model.predict(part.u)
    is_safe = part.length < state.tuning.unchecked_step and state.model.error < state.noise
    is_safe &= not len(state.evaluator.failures)
    if is_safe or sampling.sample_step(state, part) < expected + 3 * state.noise:
        state.model.move_centre(part.x)
        state.value = expected


def _factor_in_noise(state: TrustRegionState, curvature: float, noise: float) -> float:
    """Return a factor that keeps the region as large as the noise needs, and the model allows."""
    tuning, error = state.tuning, state.model.error
    if error > 3 * noise:
        return 0.85
    if curvature < tuning.noisy_curvature * noise and error < noise:
        return 1.2
    if error < tuning.exact_error * noise:
        return 1.1 if curvature < tuning.most_noisy_curvature * noise else 1.0
    return 0.95 if curvature > 3 * tuning.noisy_curvature * noise else 1.0
