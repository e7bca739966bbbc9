seeds: 3
experiments:
  fits:
    problems: [branin]
    test: 200
    models:
      kriging:
      shrunk: {use: "shrunk:ShrunkMean"}
