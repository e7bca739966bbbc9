"""The names of what surrogate-core, Snakemake and Python leave among a user's files."""

from pathlib import Path

OWNER = "owner.json"
SCRATCH = ".surrogate"
LOCKS = f"{SCRATCH}/locks"
POINTER_SUFFIX = ".output-folder"
_OUTPUTS = {OWNER, "calls", "ledger", "journal", "machines", "merged"}
_OUTPUTS |= {"results.zarr", "fitted-models.npz", "report.html", "report-files"}
_CACHES = {SCRATCH, ".snakemake", "__pycache__"}


def is_generated(path: Path) -> bool:
    """Return whether running a study makes this file or folder. Its parents are not looked at."""
    if path.name in _CACHES or path.name.endswith(POINTER_SUFFIX):
        return True
    marks = (SCRATCH, "results.zarr", "journal")
    return path.name in _OUTPUTS and (
        path.with_name(OWNER).exists() or sum(path.with_name(m).is_dir() for m in marks) > 1
    )
