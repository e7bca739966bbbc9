# The SVR trust region against its peers, on the objectives that simulators produce.
# Needs the extra `peers`. Over an hour of CPU time, most of it Py-BOBYQA's.
# benchmarks/optimisers.py makes the tables of docs/optimisers.md from the results.
seeds: 1

experiments:
  smooth: &more_wild
    problems: [more_wild]
    solvers: [svr_trust_region, bobyqa, py_bobyqa, cobyqa, cma_es, nelder_mead]
  short_budget: {<<: *more_wild, budget: {gradients: 25}}
  noise: {<<: *more_wild, noise: {relative: 0.01}}
  outliers: {<<: *more_wild, noise: {outliers: 0.05}}
  failures: {<<: *more_wild, noise: {failures: 0.05}}
  ripple: {<<: *more_wild, noise: {ripple: 0.01}}
  fine_ripple: {<<: *more_wild, noise: {ripple: 0.01, ripple_wavelength: 0.001}}
  failure_region: {<<: *more_wild, noise: {failure_region: 0.5}}

  constrained:                  # the other peers take bounds only
    problems: [constrained]
    solvers: [svr_trust_region, py_bobyqa, cobyqa]

  large:                        # 20 to 30 inputs
    problems: [large]
    solvers: [svr_trust_region, bobyqa, cobyqa, cma_es, nelder_mead]
