"""Snakemake's `--config`, checked, and the commands and receipts that follow from it."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from surrogate_core.errors import suggest
from surrogate_core.storage.folder import OutputFolder

MOST_SHARDS = 1000
_KEYS = ("study", "out", "shards")


class Settings:
    def __init__(self, config: Mapping[str, Any]) -> None:
        for key in config:
            if key not in _KEYS:
                _refuse(f"Unknown --config key {key!r}. {suggest(key, _KEYS)}")
        if not config.get("study"):
            _refuse("Name a study: snakemake --cores 2 --config study=studies/quickstart.yaml")
        self.study = Path(str(config["study"]))
        out = config.get("out")
        self.folder = OutputFolder.for_study(self.study, None if out is None else Path(str(out)))
        if set("{}") & set(str(self.folder.root)):
            _refuse(f"Snakemake reads the braces in {self.folder.root} as a wildcard. Set out=DIR.")
        shards = str(config.get("shards", 1))
        if not shards.isdecimal() or not 1 <= int(shards) <= MOST_SHARDS:
            _refuse(f"shards must be a whole number from 1 to {MOST_SHARDS}, not {shards!r}.")
        self.shards = int(shards)

    def receipt(self, step: str, plan: str = "{plan}") -> str:
        return str(self.folder.receipt(plan, step))

    def command(self, step: str) -> str:
        return shlex.join(self._arguments(step))

    def _arguments(self, step: str) -> list[str]:
        # -P keeps files in the working folder from shadowing modules.
        program = [sys.executable, "-P", "-m", "surrogate_core", "step", step]
        return [*program, str(self.study.absolute()), "--out", str(self.folder.root)]

    @cached_property
    def plan(self) -> str:
        """The plan's name. A bad study ends Snakemake here, with our message and exit code."""
        command = [*self._arguments("prepare"), "--shards", str(self.shards)]
        prepared = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if prepared.returncode:
            sys.exit(prepared.returncode)
        return prepared.stdout.split()[-1].decode()


def _refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)
