# Our solvers and their rivals on COCO's noiseless functions. Needs: pip install ".[bbob,peers,nevergrad]"
seeds: 1  # as in COCO, the instances are the repeats
experiments:
  many_calls:
    problems: {bbob: {sweep: {dimension: [2, 5, 10], instance: [71, 72]}}}
    budget: {gradients: 100}
    solvers: [svr_trust_region, cobyqa, bobyqa, nelder_mead, cma_es, direct, differential_evolution, random_search]
  few_calls:
    problems: {bbob: {sweep: {dimension: [2, 5], instance: [71, 72]}}}
    budget: {gradients: 20}
    solvers: [surrogate_search, svr_trust_region, cobyqa, cobyla, ngopt, cma_es, direct, random_search]
