seeds: 1
experiments:
  plain:
    problems:
      bbob: {params: {function: [1, 2, 7, 15]}, sweep: {dimension: [2, 3], instance: [1, 2, 3]}}
    budget: {gradients: 120}
    solvers:
      compass: {use: "walkers:compass"}
      darts: {use: "walkers:darts"}
      fragile: {use: "walkers:fragile"}
  noisy:
    problems:
      bbob: {params: {function: [1, 8]}}
      branin:
    seeds: 3
    noise: {relative: [0, 0.5]}
    budget: 60
    solvers:
      "it's, $a": {use: "walkers:compass", sweep: {smallest: [1e-1, 1e-6]}}
  others:
    problems:
      bbob_noisy: {params: {function: 101}}
      bbob_constrained: {params: {function: 1}}
      bbob_mixint: {params: {function: 1}}
    budget: 30
    solvers: [cobyqa]
