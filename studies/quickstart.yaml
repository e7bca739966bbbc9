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
    seeds: 2
    problems:
      - branin
      - mw07_rosenbrock
      - mw09_helical_valley
      - mw11_powell_singular
      - mw13_freudenstein_roth
      - mw15_bard
      - mw17_kowalik_osborne
      - mw19_watson
      - mw25_box_3d
      - mw26_jennrich_sampson
      - mw27_brown_dennis
      - mw29_chebyquad
    noise: {relative: 0.01}
    budget: {gradients: 50}
    solvers: [svr_trust_region, cobyqa, nelder_mead]
