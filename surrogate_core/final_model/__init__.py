"""The model that a study hands out: its fit to all the data, and what can be asked of it.

Loading and using one of our own models needs neither scikit-learn nor numba, so these modules
import slow libraries only where they use them.
"""
