# A table of past runs. docs/own-problems.md goes from here to predictions.
experiments:
  pump:
    problems:
      pump:
        table: pump.csv
        inputs: [diameter_mm, speed_rpm, flow_m3h]
        output: [head_m, efficiency]
        group: impeller    # an impeller's rows stay together: we want to predict new impellers
    seeds: 3
    models: [auto, kriging, quadratic, boosting]
