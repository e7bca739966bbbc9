# A Python function, with a constraint that no call may break.
experiments:
  spring:
    problems:
      spring:
        use: "spring:cost"
        bounds: {wire_mm: [1, 6], coil_mm: [10, 60], turns: [4, 20]}
        constraints:
          linear: {coefficients: {coil_mm: 1, wire_mm: -8}, min: 0}    # it can be wound
    seeds: 8    # each has its own start
    budget: 60
    solvers: [svr_trust_region, cobyqa]
