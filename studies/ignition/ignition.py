"""The ignition delay of hydrogen in air, from Cantera and a mechanism that comes with it."""

import cantera
import numpy as np

GAS = cantera.Solution("h2o2.yaml")


def ignite(kelvin: float, bar: float, phi: float) -> dict[str, float]:
    """Return the time until a mixture of equivalence ratio `phi` has warmed by 400 K."""
    GAS.set_equivalence_ratio(phi, "H2:1", "O2:1, N2:3.76")
    GAS.TP = kelvin, bar * 1e5
    reactor = cantera.IdealGasConstPressureReactor(GAS, clone=False)
    network, history = cantera.ReactorNet([reactor]), [(kelvin, 0.0)]
    while kelvin + 400 > reactor.T:
        seconds = network.step()
        history.append((reactor.T, seconds))
    return {"delay_ms": 1000 * np.interp(kelvin + 400, *np.transpose(history[-2:]))}
