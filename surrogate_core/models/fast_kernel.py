"""The portable `Kernel` with its loops compiled by numba, which gives the same numbers to the bit.

So nothing here may use fastmath, or reorder a sum. The inner loops run over the points.
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from surrogate_core.core.arrays import Array
from surrogate_core.models.compiling import compiler_for_callers_of
from surrogate_core.models.portable import kernels
from surrogate_core.models.portable.kernels import GAUSSIAN, MATERN32, MATERN52, Kernel

TILE = 256  # points, whose features stay in the fastest cache
UNSPLIT = 0.34  # `split_exp` leaves a smaller number as it is
_SHARED = ("split_exp", "small_exp", "exp", "exponent", "prefactor", "on_a_line")

for _name in (*_SHARED, "with_exponentials"):
    register_jitable(forceinline=True, error_model="numpy")(getattr(kernels, _name))


@njit(inline="always")
def _split(kind: int, square: float, i: int, sizes: Array, rests: Array) -> None:
    """Do the first half of `at_square`. Two short loops overlap better than one long one."""
    r = kernels.exponent(kind, square)
    power, rests[i] = kernels.split_exp(-r)
    sizes[i] = power * kernels.prefactor(kind, r)


@njit(inline="always")
def _radial(kind: int, centre: Array, points: Array, values: Array, rests: Array) -> None:
    for i in range(len(values)):
        values[i] = (points[0, i] - centre[0]) ** 2
    for k in range(1, len(centre) - 1, 2):
        a, b, first, second = centre[k], centre[k + 1], points[k], points[k + 1]
        for i in range(len(values)):
            values[i] = values[i] + (first[i] - a) ** 2 + (second[i] - b) ** 2
    a, first = centre[-1], points[-1]
    for i in range(0 if len(centre) % 2 else len(values)):
        values[i] += (first[i] - a) ** 2
    for i in range(len(values)):
        _split(kind, values[i], i, values, rests)
    for i in range(len(values)):
        values[i] *= kernels.small_exp(rests[i])


@njit(inline="always")
def _mixed(kind: int, mix: Array, centre: Array, points: Array, ends: Array, space: Array) -> None:
    values, rests, sizes = space[0], space[1], space[2]
    for k in range(len(centre)):
        share, here, row = mix[k], centre[k], points[k]
        if kind == GAUSSIAN and max(here - ends[0, k], ends[1, k] - here) ** 2 < UNSPLIT:
            for i in range(len(values)):
                values[i] *= 1 - share + share * kernels.small_exp(-((row[i] - here) ** 2))
            continue
        for i in range(len(values)):
            _split(kind, (row[i] - here) ** 2, i, sizes, rests)
        for i in range(len(values)):
            values[i] *= 1 - share + share * (sizes[i] * kernels.small_exp(rests[i]))


@njit(inline="always")
def _mixed_on_lines(kind: int, mix: Array, centre: Array, lines: Array, values: Array) -> None:
    for k in range(len(mix)):
        share, here = mix[k], (centre[0, k], centre[1, k], centre[2, k])
        x, up, down = lines[0, k], lines[1, k], lines[2, k]
        for i in range(len(values)):
            values[i] *= 1 - share + share * kernels.on_a_line(kind, (x[i], up[i], down[i]), here)


@compiler_for_callers_of(kernels)(
    "void(i8, f8[::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[::1], f8[:, ::1])"
)
def _fill(
    kind: int, mix: Array, centres: Array, lines: Array, points: Array, weights: Array, out: Array
) -> None:
    """Add a row of correlations to `out` for each centre or, with weights, their sum to row 0."""
    for first in range(0, points.shape[1], TILE):
        some = points[:, first : first + TILE].copy()
        space, own = np.empty((3, some.shape[1])), np.empty((len(lines), len(some), some.shape[1]))
        values, rests = space[0], space[1]
        for k in range(len(some) if len(lines) else 0):
            row, x, up, down = some[k], own[0, k], own[1, k], own[2, k]
            for i in range(len(row)):
                x[i], up[i], down[i] = kernels.with_exponentials(kind, row[i])
        ends = np.empty((2, len(some)))
        for k in range(len(some) if len(mix) and not len(lines) else 0):
            ends[0, k], ends[1, k] = some[k].min(), some[k].max()
        for j in range(centres.shape[1]):
            for i in range(len(values) if len(mix) else 0):
                values[i] = 1.0
            # Each branch is compiled for its own kind, so that its loops vectorise.
            if len(lines) and kind == MATERN52:
                _mixed_on_lines(MATERN52, mix, lines[:, :, j], own, values)
            elif len(lines):
                _mixed_on_lines(MATERN32, mix, lines[:, :, j], own, values)
            elif len(mix) and kind == GAUSSIAN:
                _mixed(GAUSSIAN, mix, centres[:, j], some, ends, space)
            elif len(mix):
                _mixed(kind, mix, centres[:, j], some, ends, space)
            elif kind == GAUSSIAN:
                _radial(GAUSSIAN, centres[:, j], some, values, rests)
            elif kind == MATERN52:
                _radial(MATERN52, centres[:, j], some, values, rests)
            else:
                _radial(MATERN32, centres[:, j], some, values, rests)
            totals = out[0 if len(weights) else j, first:]
            weight = weights[j] if len(weights) else 1.0
            for i in range(len(values)):
                totals[i] += values[i] * weight


class FastKernel(Kernel):
    """A `Kernel` that is about ten times as fast, once numba has taken a second to load."""

    def correlations(self, points: Array) -> Array:
        # NumPy's order in memory, since that of a later sum or product decides its rounding.
        return np.ascontiguousarray(self._filled(points, np.empty(0), self.centres.shape[1]).T)

    def weighted_sum(self, points: Array, weights: Array) -> Array:
        return self._filled(points, weights, 1)[0]

    def _filled(self, points: Array, weights: Array, rows: int) -> Array:
        # Compiled code checks no index, and refuses the read-only arrays of a memory-mapped model.
        d, n = self.centres.shape
        if points.shape[1] != d or len(self.mix) not in (0, d) or len(weights) not in (0, n):
            raise ValueError("The kernel's arrays do not belong together.")
        arrays, out = (self.mix, self.centres, self.lines, points.T, weights), (rows, len(points))
        _fill(
            self.kind, *(np.require(a, float, ["C", "W"]) for a in arrays), filled := np.zeros(out)
        )
        return filled
