"""Derivative-free solvers: the SVR trust region in its two variants, and other libraries'."""
