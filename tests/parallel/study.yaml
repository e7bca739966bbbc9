experiments:
  tune:
    problems:
      bowl:
        command: [./simulate, "{a}", "{b}"]
        bounds: {a: [0, 1], b: [0, 1]}
    budget: 12
    parallel: 3
    solvers:
      walk: {use: "walk:Walk"}
