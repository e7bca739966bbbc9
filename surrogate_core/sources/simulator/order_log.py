"""The order in which an asynchronous run collected its calls, kept so that it can be resumed.

`orders/<name>.json` in the ledger's folder lists the keys of one run's calls.
"""

from collections.abc import Sequence

from surrogate_core.sources.simulator.caller import Caller, Wanted
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.system.atomic import read_json, write_json
from surrogate_core.system.file_tracking import untracked


class OrderLog:
    """Picks calls in the order that the run took before, and beyond that as they end."""

    def __init__(self, simulator: Simulator, name: str, caller: Caller) -> None:
        self._path = simulator.ledger_folder / "orders" / f"{name}.json"
        self._caller, self._picked = caller, 0
        with untracked():
            self._keys: list[str] = read_json(self._path) or []

    def pick(self, in_flight: Sequence[Wanted]) -> int:
        """Return the position of the call to collect next. It is logged before it has effects."""
        keys = [self._caller.key_of(each).hex() for each in in_flight]
        if self._picked == len(self._keys) or self._keys[self._picked] not in keys:
            # An edited solver may have left the logged path, whose rest then means nothing.
            self._keys[self._picked :] = [keys[self._caller.first_ended(in_flight)]]
            with untracked():
                write_json(self._path, self._keys)
        self._picked += 1
        return keys.index(self._keys[self._picked - 1])
