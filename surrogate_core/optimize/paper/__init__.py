"""The published variant of the SVR trust region, which the convergence theory covers."""
