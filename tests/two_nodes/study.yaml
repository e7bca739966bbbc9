experiments:
  fits:
    problems:
      bowl: &bowl
        command: [./simulate, "{a}", "{b}"]
        bounds: {a: [0, 1], b: [0, 1]}
        max_parallel: 1
    train: 10
    models: [quadratic]
  one_path:
    problems:
      bowl: {<<: *bowl, x0: {a: 0.9, b: 0.1}}
    seeds: 4
    budget: 14
    score_calls: 0
    solvers: [nelder_mead]
  in_parallel:
    problems: {bowl: *bowl}
    seeds: 2
    budget: 6
    score_calls: 0
    parallel: 2
    solvers:
      walk: {use: "walk:Walk"}
