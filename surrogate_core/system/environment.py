"""The environment variables that trials run with.

This module imports nothing, so that they can be set before NumPy loads.
"""

# Workers already fill the cores, and threaded BLAS would round differently from run to run.
ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "RAYON_NUM_THREADS",
    ],
    "1",
)
# The order of a set can reach a plug-in's numbers.
FIXED_HASHES = {"PYTHONHASHSEED": "0"}
