"""Checking a function or a command without calling it, and finding the files that it is made of."""

import inspect
import os
import shutil
import time
from pathlib import Path, PurePath
from typing import NamedTuple

from surrogate_core.digests import file_digest, signature
from surrogate_core.errors import suggest
from surrogate_core.simulators.command import fields
from surrogate_core.simulators.function_host import takes_names
from surrogate_core.simulators.simulator import Simulator
from surrogate_core.study.fingerprint import OURS, fingerprint
from surrogate_core.study.problem_schema import ProblemEntry
from surrogate_core.study.source import Mistake
from surrogate_core.study.targets import imported_function, matching_files
from surrogate_core.trials.plugins import module_of

LARGEST_TEMPLATE = 200_000_000


class Setting(NamedTuple):
    """What a study gives all its simulators."""

    study: Path
    folder: str
    out: Path
    timeout: float


def resolve_simulator(label: str, entry: ProblemEntry, setting: Setting) -> Simulator:
    folder, function = setting.folder, None if entry.command else entry.use or label
    depends = matching_files(entry.depends, folder)
    paths = {name: str(Path(folder, name)) for name in depends}
    paths |= _function_files(function, entry, folder) if function else _command_files(entry, folder)
    linked = (name for name in depends if _is_inside(name) and name not in entry.template)
    return Simulator(
        inputs=tuple(entry.bounds),
        function=function,
        command=entry.command,
        templates=entry.template,
        files={name: file_digest(Path(path)) for name, path in paths.items()},
        paths=paths,
        linked=tuple(linked),
        label=label,
        study_folder=folder,
        out=setting.out,
        timeout=entry.timeout or setting.timeout,
        cores=entry.cores,
        memory=entry.memory,
        max_parallel=entry.max_parallel,
        keep_all=entry.keep == "all",
        loaded_at=time.time(),
    )


def _function_files(target: str, entry: ProblemEntry, folder: str) -> dict[str, str]:
    function, inputs = imported_function(target, folder, "use"), list(entry.bounds)
    try:
        named = takes_names(function, inputs)
        inspect.signature(function).bind(*([] if named else [0]), **dict.fromkeys(inputs * named))
    except TypeError:
        wanted = f"one array, f(x), or the inputs by name, f({', '.join(inputs)})"
        raise Mistake(f"'{target}' must take {wanted}.", "use") from None
    except ValueError:  # compiled code may have no signature
        pass
    return _source_files(module_of(target), folder)


def _source_files(module: str, folder: str) -> dict[str, str]:
    """Its own package, even if installed. No upgrade of another may cost a call again."""
    code = fingerprint(module, folder=folder, own=module.partition(".")[0])
    own = (name for name in code.sources if name.partition(".")[0] != OURS)
    return {f"{name.replace('.', '/')}.py": code.paths[name] for name in own}


def _command_files(entry: ProblemEntry, folder: str) -> dict[str, str]:
    program, *arguments = entry.command
    paths, used = {}, fields(os.fsencode("\0".join(entry.command)))
    for name, template in entry.template.items():
        path = Path(folder, template)
        if not (found := signature(path)) or found.size > LARGEST_TEMPLATE:
            raise Mistake(f"There is no file {template!r} under 200 MB in {folder}.", "template")
        if not _is_inside(name) or name in ("stdout.txt", "stderr.txt"):
            raise Mistake(f"A filled template cannot be called {name!r}.", "template")
        paths[template], used = str(path), used | fields(path.read_bytes())
    for name in entry.bounds:
        if name not in used:
            spare = sorted(used - {*entry.bounds, "cores"})[:20]
            hint = suggest(name, spare).partition(" Choose")[0].replace("mean", "mean the field")
            raise Mistake(f"No argument and no template has {{{name}}}. {hint}", "bounds", name)

    if os.path.normpath(program) not in entry.template:
        paths[program] = _program(program, folder)
    for word in arguments:
        if os.path.normpath(word) not in entry.template and signature(path := Path(folder, word)):
            if path.suffix == ".py" and path.parent == Path(folder) and path.stem.isidentifier():
                paths |= _source_files(path.stem, folder)
            paths[word] = os.path.normpath(path)
    return paths


def _program(word: str, folder: str) -> str:
    beside = os.path.normpath(Path(folder, word))
    if found := shutil.which(beside if "/" in word else word):
        return os.path.abspath(found)  # noqa: PTH100 - a virtual environment's link must stay
    if not signature(beside):
        hint = " Make each argument an item of the list." if " " in word else ""
        where = f"in {folder}" if "/" in word else "on the PATH"
        raise Mistake(f"There is no program {word!r} {where}.{hint}", "command")
    if "/" not in word:
        raise Mistake(f"{word!r} is not on the PATH. For the file here, write ./{word}.", "command")
    raise Mistake(f"{beside} is not executable. Run chmod +x on it.", "command")


def _is_inside(name: str) -> bool:
    return not PurePath(name).is_absolute() and ".." not in PurePath(name).parts
