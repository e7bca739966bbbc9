# Local solvers on CUTEst's problems of up to 8 inputs. Needs: pip install ".[cutest,peers]"
seeds: 1
experiments:
  unconstrained_or_bounds:
    problems:  # less the five that fit thousands of data points
      cutest: {params: {max_inputs: 8, exclude: [FBRAIN2LS, FBRAIN3LS, VESUVIALS, VESUVIOLS, VESUVIOULS]}}
    budget: {gradients: 50}
    solvers: [svr_trust_region, cobyqa, bobyqa, cobyla, nelder_mead]
  linear:
    problems:  # less those with over 200 constraints, on which COBYQA is very slow
      cutest: {params: {max_inputs: 8, types: linear, exclude: [EXPFITC, OET1, OET3, PT, SIPOW1, SIPOW2M, SIPOW2, SIPOW3, SIPOW4]}}
    budget: {gradients: 50}
    solvers: [svr_trust_region, cobyqa, cobyla]
