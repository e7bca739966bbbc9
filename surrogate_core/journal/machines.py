"""Descriptions of the machines that have worked on a study, which are kept beside its journal."""

import platform
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from surrogate_core.core.digests import digest
from surrogate_core.system.atomic import read_json, write_json
from surrogate_core.system.processor import processor_name


def machines_folder(journal: Path) -> Path:
    return journal.with_name("machines")


@cache
def note_this_machine(journal: Path) -> None:
    """Store a description of this machine, unless the same one is there already."""
    facts = {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": processor_name(),
        "cores": psutil.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
    }
    if not read_json(path := machines_folder(journal) / f"{digest(facts).hex()}.json"):
        write_json(path, facts)


def stored_machines(journal: Path) -> list[dict[str, Any]]:
    machines = filter(None, map(read_json, machines_folder(journal).glob("*.json")))
    return sorted(machines, key=lambda machine: machine["host"])
