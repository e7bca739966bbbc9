# Our surrogates against the ones that engineers use today, at ten points per input.
# It needs the extra `peers`. `python benchmarks/surrogates.py` prints its error ratios.
seeds: 5
experiments:
  exact:
    problems: [engineering]
    test: 1000
    models: [auto, kriging, svr_gp, svr, smt_kriging, sklearn_gp, rbf, quadratic, boosting]

  noisy:
    problems: [engineering]
    test: 1000
    noise: {relative: 0.05}
    models:
      auto:
      kriging:
      svr:
      smt_kriging: {params: {eval_noise: true}}

  outliers:
    problems: [engineering]
    test: 1000
    noise: {outliers: 0.05}
    models:
      auto: {params: {outliers: drop}}
      auto, keeping all rows: {use: auto}
      svr:
      smt_kriging: {params: {eval_noise: true}}
