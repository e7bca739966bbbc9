# One study with a little of everything. </pre><script>window.injected = true</script>
seeds: [0, 7, 3]
experiments:
  fits:
    problems: [branin, friedman]
    train: [10, 20]
    test: 150
    models:
      svr:
        params: {C: 1e8, epsilon: 1e-4}
        sweep: {width: {from: 0.2, to: 0.6, step: 0.2}}
      kriging:
      forest:
        use: "sklearn.ensemble:RandomForestRegressor"
        params: {n_estimators: 3}
        sweep: {max_depth: [2, null]}
      "<img src=x onerror=window.injected=true> é":
        use: "lab:Mean"
        sweep: {method: [plain, broken], width: [0.2, 0.6]}
  noisy fits:
    problems: {hills: {use: branin}}
    design: sobol
    train: 30
    test: 150
    noise: {absolute: 2, failures: 0.2}
    models: [kriging]
  runs:
    problems: [branin, mw09_helical_valley]
    noise: {relative: 0.01}
    budget: {gradients: 70}
    solvers:
      svr_trust_region:
        sweep: {model: [linear, quadratic]}
      nelder_mead:
      wander: {use: "lab:wander"}
