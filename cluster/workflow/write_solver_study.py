"""Prints a study of the problems that a text file lists."""

import json
import sys
from pathlib import Path

problems = Path(sys.argv[1]).read_text().split()
experiment = {"problems": problems, "solvers": ["svr_trust_region", "nelder_mead"], "budget": 100}
# JSON is YAML too.
print(json.dumps({"seeds": 2, "experiments": {"runs": experiment}}))
