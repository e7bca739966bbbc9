"""Surrogate models, as scikit-learn regressors."""
