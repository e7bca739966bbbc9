def height(a, b):
    return float(f"{2 * a + b:.{17}g}")
