# The experiment of Zhang, Yao, Chen and van Keulen (2017), over 30 seeds and with plain kriging
# added. docs/papers.md sets their claims beside the results.
seeds: 30
experiments:
  branin:
    problems: [branin]
    design: maximin_lhs
    train: 12
    test: 2000
    models:
      svr: &branin_sweep
        params: {C: 1e8, epsilon: 1e-4}
        sweep: {width: {from: 0.2, to: 5, step: 0.2}}
      svr_gp: *branin_sweep
      kriging:
        params: {noise: 0}
  friedman:
    problems: [friedman]
    design: maximin_lhs
    train: 42
    test: 2000
    models:
      svr: &friedman_sweep
        params: {C: 1e8, epsilon: 1e-4}
        sweep: {width: {from: 1, to: 20, step: 1}}
      svr_gp: *friedman_sweep
      kriging:
        params: {noise: 0}
