"""Support vector regression, and the exact solver of its dual problem."""
