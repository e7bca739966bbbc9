experiments:
  fits:
    problems:
      wing: &wing
        command: [./simulate, "{span}", "{angle}"]
        bounds: {span: [0, 1], angle: [0, 3]}
        output: [drag, lift]
    train: 20
    models: [quadratic, kriging]
  runs:
    problems:
      wing: {<<: *wing, output: drag, x0: {span: 0.9, angle: 2}}
    budget: 15
    solvers: [svr_trust_region, nelder_mead]
