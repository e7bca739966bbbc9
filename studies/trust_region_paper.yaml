# The trust region of Verdério, Scheinberg, Karas and Pedroso, with linear and quadratic SVR
# models, against SciPy's solvers on the 53 Moré–Wild problems.
seeds: 1    # the starts are fixed and there is no noise; only the peers' restarts are random
experiments:
  more_wild:
    problems: [more_wild]
    budget: {gradients: 100}
    solvers:
      svr_linear:
        use: svr_trust_region
        params: {variant: paper, model: linear}
      svr_quadratic:
        use: svr_trust_region
        params: {variant: paper, model: quadratic}
      cobyqa:
      nelder_mead:
