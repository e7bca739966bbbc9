seeds: 1
experiments:
  runs:
    problems: [branin]
    budget: 3
    solvers:
      shift: {use: "shift:solve", sweep: {fails: [false, true]}}
  fits:
    problems:
      table: {table: plane.csv, inputs: [a, b], output: y}
      function: {use: "plane:height", bounds: &box {a: [0.1, 0.7], b: [-1, 3]}}
      command: {command: [./plane.sh, "{a}", "{b}"], bounds: *box, keep: failed}
    train: 8
    models:
      ridge: {use: "sklearn.linear_model:Ridge", sweep: {alpha: [1, 1e-12]}}
