"""Gaussian processes: kriging, and ensembles that average processes and polynomials."""
