"""The data files that one process of a simulator has read."""

from pathlib import Path

from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.simulator.workspace import Workspace
from surrogate_core.system.file_tracking import Act, Event, InputFiles


class DataFiles:
    """Follows a process's events, and names each input by the user's original, not by its copy."""

    def __init__(self, simulator: Simulator, workspace: Workspace | None) -> None:
        self._simulator, self._workspace = simulator, workspace
        self._in_key = set(simulator.paths.values())
        self._inputs = InputFiles()
        self.read: dict[str, str] = {}  # by the ledger's name -> digest
        self._unrecorded: dict[str, str] = {}

    def note(self, event: Event) -> None:
        path, workspace = Path(event.path), self._workspace
        if self.original(path) in self._in_key:
            return
        if event.act in (Act.spawn, Act.append) or not workspace or workspace.is_shared(path):
            self._inputs.note(event)
        elif event.act is not Act.write and workspace.is_untouched_copy(path):
            self._inputs.note(event._replace(fresh=False))  # it is new only as a copy

    def is_input(self, path: Path) -> bool:
        original = self.original(path)
        return original in self._in_key or self._simulator.portable(original) in self.read

    def end_call(self) -> None:
        for event, digest in self._inputs.take():
            name = self._simulator.portable(self.original(Path(event.path)))
            if name not in self.read:
                self.add(name, digest)

    def add(self, name: str, digest: str) -> None:
        self.read[name] = self._unrecorded[name] = digest

    def record_in(self, call: Call) -> Call:
        """The call with the files that no earlier line of the ledger has listed."""
        new, self._unrecorded = self._unrecorded, {}
        return call._replace(files=new, files_read=len(self.read))

    def original(self, path: Path) -> str:
        workspace = self._workspace
        return str(workspace.original(path) if workspace and workspace.holds(path) else path)
