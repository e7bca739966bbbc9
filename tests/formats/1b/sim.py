#!/usr/bin/env python
import sys

from shape import SLOPE

a, b = map(float, sys.argv[1:])
print(f"drag={SLOPE * a + b * b!r} lift={a - b!r}")
