# Calls Cantera until a model of the ignition delay is accurate. It needs `pip install cantera`.
experiments:
  ignition:
    problems:
      hydrogen:
        use: "ignition:ignite"
        bounds: {kelvin: [1000, 1400], bar: [1, 20], phi: [0.4, 2]}
        output: delay_ms
    design: adaptive
    train: {until: 0.02, max: 200}
    models: [auto, kriging]
