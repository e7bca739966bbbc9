seeds: 1
experiments:
  fits:
    problems:
      function: &function {use: "bowl:depth", bounds: {b: [-1, 3], a: [0.1, 0.7]}}
      script: &script {command: [python, sim.py, "{a}", "{b}"], bounds: {a: [0.1, 0.7], b: [-1, 3]}, output: drag, keep: failed}
    train: 12
    models: [auto, kriging, svr_gp]
  runs:
    problems: {function: *function, script: *script}
    budget: 12
    solvers: [nelder_mead]
  own:
    problems: [branin]
    budget: 20
    solvers: [svr_trust_region]
