"""Random streams that come from names, never from the order in which trials run."""

import hashlib
import random

import numpy as np
from numpy.random import Generator


def _entropy(problem: str, seed: int, purpose: str) -> int:
    return int.from_bytes(hashlib.sha256(repr((problem, seed, purpose)).encode()).digest())


def stream(problem: str, seed: int, purpose: str) -> Generator:
    return np.random.default_rng(_entropy(problem, seed, purpose))


def seed_method(problem: str, seed: int) -> int:
    """Return the seed for a model or solver, and reset the global generators with it."""
    method_seed = _entropy(problem, seed, "method") % 2**31
    random.seed(method_seed)
    np.random.seed(method_seed)
    return method_seed
