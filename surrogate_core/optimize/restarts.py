"""Where a solver starts again once it has converged, alike for our solver and its peers."""

from typing import NamedTuple


class Restart(NamedTuple):
    """A new descent. Both lengths are in starting radii."""

    distance: float  # from the best point so far, in a random direction
    radius: float


RESTARTS = (Restart(0.0, 3.0), Restart(1.0, 1.0), Restart(3.0, 1.0))
