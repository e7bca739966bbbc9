seeds: 1
experiments:
  runs:
    problems: [branin]
    budget: 3
    solvers:
      shift: {use: "shift:solve", sweep: {fails: [false, true]}}
