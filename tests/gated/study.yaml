seeds: 4
experiments:
  walk:
    problems: [branin]
    solvers:
      one-step: {use: "gated:step", sweep: {size: [1, 2, 3, 4, 5, 6]}}
