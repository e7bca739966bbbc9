# A small tour: surrogate fits, then optimiser runs. `make demo` runs it.
seeds: 8
experiments:
  surrogates:
    problems: [branin, friedman]
    train: {per_input: 8}
    test: 1000
    models:
      svr: &widths
        params: {C: 1e8, epsilon: 1e-4}
        sweep: {width: [0.25, 0.5, 1, 2, 3, 5, 8, 12]}
      svr_gp: *widths
      kriging:
  optimisers:
    seeds: 3
    problems:
      - branin
      - mw07_rosenbrock
      - mw09_helical_valley
      - mw11_powell_singular
      - mw15_bard
      - mw27_brown_dennis
    noise: {relative: 0.001}
    budget: {gradients: 50}
    solvers: [svr_trust_region, cobyqa, nelder_mead]
