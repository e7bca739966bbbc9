"""The link between a supervised run and the dispatcher that has its calls made."""

from collections.abc import Callable
from queue import Empty, SimpleQueue

from surrogate_core.execution.isolation.runner import Halted
from surrogate_core.journal.record import Record
from surrogate_core.system.processes import CHECK_SECONDS
from surrogate_core.trials.task import Task


class Delegation:
    """The calls that one run hands to workers, passed between its thread and the dispatcher's."""

    def __init__(self, on_call: Callable[["Delegation", Task], None]) -> None:
        self._on_call = on_call
        self._ended: SimpleQueue[tuple[bytes, Record | Halted]] = SimpleQueue()

    def start(self, call: Task) -> None:
        self._on_call(self, call)

    def end(self, key: bytes, outcome: Record | Halted) -> None:
        self._ended.put((key, outcome))

    def wait(self, on_check: Callable[[], None]) -> tuple[bytes, Record]:
        """Return the key and record of the next call to end, or raise why it could not be made."""
        while True:
            on_check()
            try:
                key, outcome = self._ended.get(timeout=CHECK_SECONDS)
            except Empty:
                continue
            if isinstance(outcome, Halted):
                raise Halted(str(outcome))
            return key, outcome
