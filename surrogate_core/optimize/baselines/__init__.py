"""Other libraries' solvers, which the manual calls peers, with one module for each library.

A study reruns a solver when anything that its module imports has changed, so no module here imports
another library's solver, or ours.
"""
