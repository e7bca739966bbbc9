"""The Snakemake rules, and the settings that they read."""

from pathlib import Path

RULES = str(Path(__file__).with_name("rules.smk"))
