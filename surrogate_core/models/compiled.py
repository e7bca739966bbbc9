"""The models' numba code. Importing this module compiles it, or loads it from numba's cache."""

from surrogate_core.models import fast_kernel
from surrogate_core.models.gp import likelihood, polynomial
from surrogate_core.models.svr import active_set

__all__ = ["active_set", "fast_kernel", "likelihood", "polynomial"]
