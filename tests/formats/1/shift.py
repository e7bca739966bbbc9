import os
from pathlib import Path
from types import SimpleNamespace


def solve(fun, x0, fails, **_):
    x = [float(word) for word in Path("point.txt").read_text().split()]
    if fails:
        os._exit(7)
    fun(x)
    return SimpleNamespace(x=x)
