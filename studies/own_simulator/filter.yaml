# Sizing a low-pass filter with the circuit simulator ngspice (apt install ngspice).
# The textbook answer is 1.59 nF, 10.6 uH and 4.77 nF.
experiments:
  sizing:
    problems:
      filter: &ngspice
        command: [./simulate, filter.cir]
        template: filter.cir
        bounds: {c1_nf: [1, 6], l_uh: [5, 30], c2_nf: [1, 6]}
        output: misfit
        timeout: 30
        max_parallel: 2
    budget: 80
    solvers: [svr_trust_region, cobyqa, nelder_mead]
  emulation:
    problems:
      filter: {<<: *ngspice, output: [misfit, loss_db]}    # one call gives both
    train: 40
    models: [auto, kriging, quadratic]
