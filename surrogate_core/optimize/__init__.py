"""Derivative-free solvers, as custom methods of `scipy.optimize.minimize`."""
