from pathlib import Path


def depth(a, b):
    return float(Path("gain.txt").read_text()) * (a - 0.3) ** 2 + (b - 1) ** 2
