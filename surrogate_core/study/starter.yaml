# A starter study. Check it with `surrogate check study.yaml`, run it with
# `surrogate run study.yaml`, then edit it and run again: only new trials are computed.
# `surrogate list` names the built-in problems, models and solvers.

seeds: 5        # repeats, each with its own designs, starts and noise; a count or a list
timeout: 600    # seconds that a trial may go without a fit ending or a call returning

experiments:
  # An experiment with `models` fits each of them to the same designs.
  surrogates:
    problems: [branin, friedman]
    # Or your own, each under a label:
    # problems:
    #   drag: {table: runs.csv, inputs: [alpha, mach], output: cd}
    #   mass: {use: "my_module:mass", bounds: {span: [8, 12], angle: [0, 30]}}
    #   lift: {command: [./solver, "{span}"], bounds: {span: [8, 12]}}
    design: maximin_lhs         # or lhs, sobol, halton, random
    train: {per_input: 8}       # or a plain count; a list tries each size
    models:
      auto:                     # a built-in name with its default settings
      kriging:
      svr_gp:
        params: {C: 1e8, epsilon: 1e-4}     # fixed settings
        sweep: {width: [0.5, 1, 2, 4]}      # each is tried; also {from: 0.5, to: 4, step: 0.5}
      neighbours:               # any scikit-learn regressor, or your own beside this file
        use: "sklearn.neighbors:KNeighborsRegressor"
        params: {n_neighbors: 3, weights: distance}

  # An experiment with `solvers` runs each of them from the same starts.
  optimisers:
    problems: [branin, mw07_rosenbrock, mw09_helical_valley]    # more_wild gives all 53
    noise: {relative: 0.001}    # also absolute, outliers, failures, ripple, failure_region
    budget: {gradients: 50}     # 50 × (inputs + 1) calls; or a plain count
    solvers: [svr_trust_region, cobyqa, nelder_mead]
