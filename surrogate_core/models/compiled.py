"""Importing this compiles the models' numba code, or loads it from numba's cache."""

from surrogate_core.models import active_set, likelihood, polynomial

__all__ = ["active_set", "likelihood", "polynomial"]
