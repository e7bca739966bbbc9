# Local solvers on CUTEst's problems of up to 10 inputs. Needs: pip install ".[cutest,peers]"
seeds: 1
experiments:
  unconstrained_or_bounds:
    problems:  # less the six that fit thousands of data points
      cutest: {params: {exclude: [FBRAIN2LS, FBRAIN3LS, SPECAN, VESUVIALS, VESUVIOLS, VESUVIOULS]}}
    budget: {gradients: 50}
    solvers: [svr_trust_region, cobyqa, bobyqa, cobyla, nelder_mead]
  linear:
    problems: {cutest: {params: {types: linear}}}
    budget: {gradients: 50}
    solvers: [svr_trust_region, cobyqa, cobyla]
