"""The array type that the numerics share."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
