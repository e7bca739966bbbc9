"""Small engineering problems solved by Cantera, NeuralFoil and CalculiX, for accuracy.py."""

import subprocess
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

AIR = "O2:1, N2:3.76"
COLUMNS, ROWS = 6, 3  # of a plate's shell elements


class Simulation(NamedTuple):
    run: Callable[..., dict[str, float]]
    bounds: list[tuple[float, float]]


@cache
def _gas(mechanism: str) -> Any:
    import cantera

    return cantera.Solution(mechanism)


def _mixture(mechanism: str, fuel: Any, kelvin: float, bar: float, richness: float) -> Any:
    gas = _gas(mechanism)
    gas.set_equivalence_ratio(richness, fuel, AIR)
    gas.TP = kelvin, bar * 1e5
    return gas


def _ignition_delay(gas: Any) -> float:
    """The seconds until the mixture has warmed by 400 K at constant pressure."""
    import cantera

    lit, reactor = gas.T + 400, cantera.IdealGasConstPressureReactor(gas, clone=False)
    network, history = cantera.ReactorNet([reactor]), [(gas.T, 0.0)]
    network.rtol, network.atol = 1e-6, 1e-12
    while history[-1][0] < lit:
        seconds = network.step()
        history.append((reactor.T, seconds))
    return float(np.interp(lit, *np.transpose(history[-2:])))


def methane(kelvin: float, bar: float, richness: float, hydrogen: float) -> dict[str, float]:
    fuel = {"CH4": 1 - hydrogen, "H2": hydrogen}
    return {"delay": _ignition_delay(_mixture("gri30.yaml", fuel, kelvin, bar, richness))}


def hydrogen(kelvin: float, bar: float, richness: float) -> dict[str, float]:
    return {"delay": _ignition_delay(_mixture("h2o2.yaml", "H2:1", kelvin, bar, richness))}


def flame(kelvin: float, bar: float, richness: float, hydrogen: float) -> dict[str, float]:
    """The adiabatic flame's equilibrium."""
    gas = _mixture("gri30.yaml", {"CH4": 1 - hydrogen, "H2": hydrogen}, kelvin, bar, richness)
    gas.equilibrate("HP")
    return {"temperature": gas.T} | {name: gas[name].X[0] for name in ("NO", "CO", "OH")}


def _airfoil(
    camber: float, crest: float, thickness: float, degrees: float, reynolds: float, **others: float
) -> dict[str, float]:
    """The coefficients of a four-digit NACA section."""
    import neuralfoil

    x = (1 + np.cos(np.linspace(0, np.pi, 60))) / 2
    half = 5 * thickness * (0.2969 * x**0.5 + np.polyval([-0.1036, 0.2843, -0.3516, -0.126, 0], x))
    line = camber * (1 - ((x - crest) / np.where(x < crest, crest, 1 - crest)) ** 2)
    outline = np.vstack([np.c_[x, line + half], np.c_[x, line - half][-2::-1]])
    found = neuralfoil.get_aero_from_coordinates(outline, degrees, reynolds, **others)
    names = {"lift": "CL", "drag": "CD", "moment": "CM", "transition": "Top_Xtr"}
    return {name: float(found[key][0]) for name, key in names.items()}


def cruise(*design: float) -> dict[str, float]:
    return _airfoil(*design[:-1], n_crit=design[-1])


def stall(camber: float, thickness: float, degrees: float, reynolds: float) -> dict[str, float]:
    found = _airfoil(camber, 0.4, thickness, degrees, reynolds)
    return {name: found[name] for name in ("lift", "drag", "moment")}


def _node(column: int, row: int) -> int:
    return 1 + column * (2 * ROWS + 1) + row


def _calculix(length: float, root: float, tip: float, sweep: float, mm: float, *steps: str) -> str:
    """The results file for a tapered steel plate that is clamped at its root."""
    deck = ["*NODE, NSET=ALL"]
    for i, j in product(range(2 * COLUMNS + 1), range(2 * ROWS + 1)):
        along, across = i / (2 * COLUMNS), j / (2 * ROWS) - 0.5
        y = across * (root + along * (tip - root)) + along * length * sweep
        deck.append(f"{_node(i, j)}, {along * length:.9f}, {y:.9f}, 0")
    deck.append("*ELEMENT, TYPE=S8R, ELSET=PLATE")
    around = [(0, 0), (2, 0), (2, 2), (0, 2), (1, 0), (2, 1), (1, 2), (0, 1)]
    for number, (i, j) in enumerate(product(range(COLUMNS), range(ROWS)), start=1):
        deck.append(
            ", ".join(map(str, [number, *(_node(2 * i + a, 2 * j + b) for a, b in around)]))
        )
    for name, column in (("ROOT", 0), ("TIP", 2 * COLUMNS)):
        deck += [f"*NSET, NSET={name}", *(f"{_node(column, j)}," for j in range(2 * ROWS + 1))]
    deck += ["*MATERIAL, NAME=STEEL", "*ELASTIC", "2.1e11, 0.3", "*DENSITY", "7850"]
    deck += ["*SHELL SECTION, ELSET=PLATE, MATERIAL=STEEL", f"{mm / 1000:.9f}"]
    deck += ["*BOUNDARY", "ROOT, 1, 6", *(f"*STEP\n{step}\n*END STEP" for step in steps)]
    with TemporaryDirectory() as folder:
        Path(folder, "plate.inp").write_text("\n".join(deck) + "\n")
        subprocess.run(["ccx", "plate"], cwd=folder, check=True, capture_output=True)
        return Path(folder, "plate.dat").read_text()


def _numbers(text: str, heading: str, columns: int) -> Any:
    """The first table of so many columns under the heading."""
    rows = []
    for words in map(str.split, text.partition(heading)[2].splitlines()):
        if len(words) >= columns and words[0].isdigit():
            rows.append(list(map(float, words[:columns])))
        elif rows:
            break
    return np.array(rows)


def fin(*shape: float) -> dict[str, float]:
    """Natural frequencies. The higher modes cross as the shape changes."""
    hertz = _numbers(_calculix(*shape, "*FREQUENCY\n4"), "E I G E N V A L U E", 5)[:, 3]
    return {"first_mode": hertz[0], "third_mode": hertz[2], "mode_gap": hertz[2] - hertz[1]}


def bracket(*design: float) -> dict[str, float]:
    """The response to a load on the tip, partly in the plate's plane and partly across it."""
    loads = f"*CLOAD\nTIP, 2, 100\nTIP, 3, {design[-1]:.9f}"
    printed = "*NODE PRINT, NSET=TIP\nU\n*EL PRINT, ELSET=PLATE\nS"
    text = _calculix(*design[:-1], f"*STATIC\n{loads}\n{printed}")
    stresses = _numbers(text, "stresses", 8)
    normal, shear = stresses[:, 2:5], stresses[:, 5:8]
    squares = ((normal - np.roll(normal, 1, axis=1)) ** 2 / 2 + 3 * shear**2).sum(axis=1)
    moves = _numbers(text, "displacements", 4)[:, 1:]
    return {"deflection": np.linalg.norm(moves, axis=1).max(), "stress": squares.max() ** 0.5}


_PLATE = [(0.2, 0.6), (0.1, 0.4), (0.05, 0.3), (0, 0.6), (2, 8)]
SIMULATIONS = {
    "methane": Simulation(methane, [(1000, 1600), (1, 40), (0.5, 2), (0, 0.5)]),
    "hydrogen": Simulation(hydrogen, [(900, 1400), (1, 20), (0.4, 2)]),
    "flame": Simulation(flame, [(300, 800), (1, 30), (0.5, 1.6), (0, 0.8)]),
    "cruise": Simulation(
        cruise, [(0, 0.06), (0.25, 0.6), (0.08, 0.18), (-2, 8), (3e5, 5e6), (5, 11)]
    ),
    "stall": Simulation(stall, [(0, 0.06), (0.08, 0.18), (0, 20), (1e5, 2e6)]),
    "fin": Simulation(fin, _PLATE),
    "bracket": Simulation(bracket, [*_PLATE, (-5, 10)]),
}
