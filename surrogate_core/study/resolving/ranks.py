"""Finding whether a simulator is started by an MPI launcher, and with how many ranks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from surrogate_core.system.launchers import LAUNCHER

LARGEST_SCRIPT = 1_000_000
_CALL = re.compile(rf"(?<![\w.-]){LAUNCHER.pattern}(?![\w./-])(?=(.{{0,300}}))")
# Only among the first options, since the program may have an -n of its own.
_OPTIONS = r"(?: +(?:-\S+|\d+))*?"
_COUNT = re.compile(rf"{_OPTIONS} +(?:--?np[ =]|--ntasks[ =]|-n *(?=[\d{{$]))(\S+)")
_THREADS = re.compile(rf"{_OPTIONS} +(?:-c|--cpus-per-task)[ ={{$\d]")


class Launch(NamedTuple):
    """The launcher that a simulator uses, and the number of ranks if its text gives one."""

    launcher: str
    ranks: int | None


def find_launch(command: Iterable[str], code: Iterable[Path]) -> Launch | None:
    """Return the launch in a command's arguments or in its scripts, or None if there is none."""
    lines = [*" ".join(command).splitlines(), *(line for path in code for line in _lines(path))]
    # A list of arguments in Python then reads like a line of a shell script.
    calls = [call for line in lines for call in _CALL.finditer(re.sub(r"""["',\s]+""", " ", line))]
    if not calls:
        return None
    counts = [_ranks(call[1], call[2]) for call in calls]
    launchers = {call[1] for call in calls}
    # A script that can use either is taken to choose `srun` under Slurm.
    launcher = "srun" if "srun" in launchers else min(launchers)
    return Launch(launcher, max(counts) if all(counts) else None)


def _ranks(launcher: str, arguments: str) -> int:
    """Return the number of ranks that a launcher's arguments state, or else 0."""
    if count := _COUNT.match(arguments):
        return int(count[1]) if count[1].isdecimal() else 0
    return int(launcher == "srun" and bool(_THREADS.match(arguments)))


def _lines(path: Path) -> Iterator[str]:
    """Yield a script's lines without their comments, and nothing for a compiled program."""
    try:
        with path.open("rb") as stream:
            text = stream.read(LARGEST_SCRIPT)
    except PermissionError:  # a program may be executable and no more
        return
    if b"\0" not in text:
        code = re.sub(r'(?s)""".*?"""|\\\n', " ", text.decode(errors="replace"))
        yield from (re.split(r"(?:^|\s)#", line)[0] for line in code.splitlines())
