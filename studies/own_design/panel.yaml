# The lightest ribbed panel that carries its load, sized with CalculiX (apt install calculix-ccx).
experiments:
  sizing:
    problems:
      panel:
        command: [./simulate, "{ribs}", "{height}"]
        template: panel.inp
        bounds:
          skin: {range: [0.5, 20], log: true}    # mm
          rib: {range: [0.5, 20], log: true}     # mm
          height: [20, 200]                      # mm
          ribs: {range: [2, 8], integer: true}
          material: {choices: [steel, aluminium, titanium]}
          pressure: 0.02                         # MPa
        derived: {slenderness: "height / rib"}
        output: mass                             # kg
        constraints:
          outputs:
            stress: {max: 60}                    # MPa
            deflection: {max: 3}                 # mm
            slenderness: {max: 25}               # stands in for the ribs' buckling
        timeout: 60
        keep: failed
    budget: 120
    parallel: 8
    solvers: [surrogate_search]
