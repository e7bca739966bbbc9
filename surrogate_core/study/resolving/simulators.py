"""Checking a function or a command without calling it, and finding the files that it is made of."""

import inspect
import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from surrogate_core.core.digests import file_digest, signature
from surrogate_core.core.errors import suggest
from surrogate_core.core.inputs import REAL
from surrogate_core.core.space import Space
from surrogate_core.core.targets import module_of
from surrogate_core.sources.simulator.command import fields, filled_word
from surrogate_core.sources.simulator.simulator import Simulator, is_python
from surrogate_core.study.file.problem_schema import CommandEntry, FunctionEntry
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.fingerprint import OURS, fingerprint, script_modules
from surrogate_core.study.resolving.ranks import find_launch
from surrogate_core.study.resolving.targets import imported_function, matching_files
from surrogate_core.study.resolving.variants import labelled
from surrogate_core.system.file_tracking import remove_stale_bytecode

LARGEST_TEMPLATE = 200_000_000
_OPTION = re.compile(r"([^=@]*[=@])(.+)")  # --mesh=FILE, mesh=FILE or @FILE
_SCRIPTS = {".py", ".sh", ".bash", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".lua", ".tcl", ".jar"}


class StudyContext(NamedTuple):
    """What a study gives all its simulators."""

    study: Path
    folder: str
    out: Path
    timeout: float
    takes_array: bool | None = None  # if given, functions are taken to do so, and not imported


def resolve_simulator(
    label: str, entry: FunctionEntry | CommandEntry, swept: dict[str, Any], context: StudyContext
) -> Simulator:
    """Return an entry's simulator, at one combination of its swept settings."""
    params = _params(entry, swept)
    folder, function = context.folder, entry.use
    # Editing the study's other keys must cost no calls, whatever a wildcard takes in.
    depends = [name for name in matching_files(entry.depends, folder) if name != context.study.name]
    paths = {name: str(Path(folder, name)) for name in depends}
    linked = [name for name in depends if _is_inside(name) and name not in entry.template]
    types = Space.of(entry.bounds).type_of
    takes_array, file_arguments = False, dict[str, tuple[str, str]]()
    if isinstance(entry, FunctionEntry):
        takes_array = bool(context.takes_array)
        if context.takes_array is None:
            takes_array = _check_function(entry.use, entry, params, folder)
            if takes_array and any(kind.choices for kind in types.values()):
                wanted = f"f({', '.join(types)})"
                raise Mistake(f"To get a category's text, '{function}' must be {wanted}.", "use")
        code = fingerprint(module := module_of(entry.use), own=module.partition(".")[0])
        if context.takes_array is not None and module not in code.sources:
            raise Mistake(f"There is no module {module!r}.", "use")
        paths |= _as_files(code.paths)
    else:
        paths |= _command_files(entry, params, folder)
        file_arguments, also_linked = _file_arguments(entry, params, folder)
        linked += [name for name in also_linked if name not in linked]
    uncounted = entry.command[:1] if entry.command and is_python(entry.command[0]) else ()
    # A library or a vendor's script may mention a launcher that it does not use here.
    own = [path for path in map(Path, paths.values()) if path.is_relative_to(folder)]
    launch = find_launch(entry.command, filter(_is_code, own))
    return Simulator(
        inputs=tuple(entry.bounds),
        takes_array=takes_array,
        function=function,
        command=entry.command,
        templates=entry.template,
        files={name: file_digest(Path(paths[name])) for name in paths if name not in uncounted},
        paths=paths,
        linked=tuple(linked),
        file_arguments=file_arguments,
        types={name: kind for name, kind in types.items() if kind != REAL},
        # Earlier versions are found by label, and calls with other settings are none.
        label=labelled(label, dict(sorted(params.items()))),
        params=params,
        study_folder=folder,
        out=context.out,
        timeout=entry.timeout or context.timeout,
        cores=entry.cores,
        launcher=launch.launcher if launch else None,
        ranks=entry.ranks or (launch.ranks or entry.cores if launch else None),
        memory=entry.memory,
        max_parallel=entry.max_parallel,
        keep=entry.keep,
        run=uuid.uuid4().hex[:12],
    )


def _params(entry: FunctionEntry | CommandEntry, swept: dict[str, Any]) -> dict[str, Any]:
    for name, value in (params := entry.params | swept).items():
        place = _place_of(name, entry)
        if name in entry.bounds:
            raise Mistake(f"'{name}' is an input, so it cannot also be a setting.", *place)
        if entry.command and (type(value) not in (int, float, str) or "\0" in str(value)):
            raise Mistake(f"A command's setting is a number or text, not {value!r:.60}.", *place)
    return params


def _place_of(name: str, entry: FunctionEntry | CommandEntry) -> tuple[str, str]:
    return "sweep" if name in entry.sweep else "params" if name in entry.params else "bounds", name


def _check_function(target: str, entry: FunctionEntry, params: dict[str, Any], folder: str) -> bool:
    """Return whether the function takes one array, and not its inputs by name."""
    function, inputs = imported_function(target, folder, "use"), list(entry.bounds)
    named = _takes_names(function, inputs)
    try:
        keywords = dict.fromkeys(inputs * named) | params
        inspect.signature(function).bind(*([] if named else [0]), **keywords)
    except TypeError:
        by_array, by_name = (", ".join([*first, *params]) for first in (["x"], inputs))
        wanted = f"one array, f({by_array}), or the inputs by name, f({by_name})"
        raise Mistake(f"'{target}' must take {wanted}.", "use") from None
    except ValueError:  # compiled code may have no signature
        pass
    return not named


def _takes_names(function: Callable[..., Any], inputs: Collection[str]) -> bool:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return False
    return set(inputs) <= set(parameters) and list(inputs) != ["x"]


def _as_files(modules: dict[str, str], folder: str = "") -> dict[str, str]:
    """Return modules by file name. Ours are left out, since no upgrade may cost a call."""
    own = (name for name in modules if name.partition(".")[0] != OURS)
    return {
        os.path.normpath(Path(folder, f"{name.replace('.', '/')}.py")): modules[name]
        for name in own
    }


def _command_files(entry: CommandEntry, params: dict[str, Any], folder: str) -> dict[str, str]:
    examples = {name: kind.value(0.0) for name, kind in Space.of(entry.bounds).type_of.items()}
    examples |= params
    paths, used = {}, fields(os.fsencode("\0".join(entry.command)), examples)
    for name, template in entry.template.items():
        path = Path(folder, template)
        if not (found := signature(path)) or found.size > LARGEST_TEMPLATE:
            raise Mistake(f"There is no file {template!r} under 200 MB in {folder}.", "template")
        if not _is_inside(name) or name in ("stdout.txt", "stderr.txt"):
            raise Mistake(f"A filled template cannot be called {name!r}.", "template")
        paths[template], used = str(path), used | fields(path.read_bytes(), examples)
    _check_fields(used, examples, entry)

    program = filled_word(entry.command[0], params)
    named = {}
    if os.path.normpath(program) not in entry.template:
        named[program] = _program(program, folder)
    for word in _known_arguments(entry, params):
        if os.path.normpath(word) not in entry.template and signature(path := Path(folder, word)):
            named[word] = os.path.normpath(path)
    for word, place in named.items():
        if _is_python_script(Path(place)):
            paths |= _as_files(modules := script_modules(Path(place)), os.path.dirname(word))  # noqa: PTH120
            for module in modules.values():
                remove_stale_bytecode(Path(module))
    return paths | named


def _known_arguments(entry: CommandEntry, params: dict[str, Any]) -> Iterator[str]:
    """Yield the arguments with their settings filled in, and with each choice of one category."""
    types = Space.of(entry.bounds).type_of
    choices = [{name: each} for name, kind in types.items() for each in kind.choices]
    for word in entry.command[1:]:
        yield from dict.fromkeys(filled_word(word, params | each) for each in [{}, *choices])


def _check_fields(
    used: set[tuple[str, str]], examples: dict[str, Any], entry: CommandEntry
) -> None:
    """Refuse an input or a setting that no field passes on, or whose format does not suit."""
    for name, example in examples.items():
        place = _place_of(name, entry)
        if not (styles := [style for field, style in used if field == name]):
            spare = sorted({field for field, _ in used} - {*examples, "cores"})[:20]
            hint = suggest(name, spare).partition(" Choose")[0].replace("mean", "mean the field")
            raise Mistake(f"No argument and no template has {{{name}}}. {hint}", *place)
        for style in styles:
            try:
                format(example, style)
            except ValueError:
                reason = f"The format of {{{name}:{style}}} does not suit this kind of input."
                raise Mistake(reason, *place) from None


def _file_arguments(
    entry: CommandEntry, params: dict[str, Any], folder: str
) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """Return the arguments that name data files, and the files that a call's folder needs."""
    arguments, linked = {}, []
    for word in _known_arguments(entry, params):
        option = None if signature(Path(folder, word)) else _OPTION.fullmatch(word)
        start, name = option.groups() if option else ("", word)
        if os.path.normpath(name) in entry.template or not signature(path := Path(folder, name)):
            continue
        if option and _is_inside(name):  # it may well name an output, which belongs in that folder
            linked.append(os.path.normpath(name))
        elif option or not _is_code(path):
            arguments[word] = start, name
    return arguments, linked


def _is_code(path: Path) -> bool:
    """Return whether a file is code, which finds its own files from where it lies."""
    return path.suffix.lower() in _SCRIPTS or _first_line(path).startswith((b"#!", b"\x7fELF"))


def _is_python_script(path: Path) -> bool:
    line = _first_line(path)
    return path.suffix == ".py" or (line.startswith(b"#!") and b"python" in line)


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.readline(200)
    except PermissionError:  # a program may be executable and no more
        return b""


def _program(word: str, folder: str) -> str:
    beside = os.path.normpath(Path(folder, word))
    if found := shutil.which(beside if "/" in word else word):
        return os.path.abspath(found)  # noqa: PTH100 - a virtual environment's link must stay
    if not signature(beside):
        hint = " Make each argument an item of the list." if " " in word else ""
        if not hint and "/" not in word:
            hint = " If a module provides it, load that first, or run it from a script that does."
        where = f"in {folder}" if "/" in word else "on the PATH"
        raise Mistake(f"There is no program {word!r} {where}.{hint}", "command")
    if "/" not in word:
        raise Mistake(f"{word!r} is not on the PATH. For the file here, write ./{word}.", "command")
    raise Mistake(f"{beside} is not executable. Run chmod +x on it.", "command")


def _is_inside(name: str) -> bool:
    return not PurePath(name).is_absolute() and ".." not in PurePath(name).parts
