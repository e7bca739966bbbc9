"""The Snakemake rules, and the settings that they read."""

from pathlib import Path

from surrogate_core.system.posix import require_posix

require_posix()
RULES = str(Path(__file__).with_name("rules.smk"))
