"""Telling a process's input files from the files that it makes."""

import os
from pathlib import Path

from surrogate_core.core.digests import ABSENT, file_digest, signature
from surrogate_core.system.file_events import Act, Event

CHANGED = "changed while it was read"  # a digest that matches no file


class InputFiles:
    """The files that a process reads, less those that it or its children write."""

    def __init__(self) -> None:
        self.written: set[str] = set()
        self.has_spawned = False
        self._reads: list[tuple[Event, str | None]] = []

    def note(self, event: Event) -> None:
        if event.act is Act.spawn:
            self.has_spawned = True
        elif event.act in (Act.write, Act.append):
            self.written.add(event.path)
        elif event.act is not Act.make_folder and event.path not in self.written:
            # What another program or native code writes is known only by its time.
            if self.has_spawned and event.fresh:
                self.written.add(event.path)
            # Taken now, so that whatever happens to the file later cannot pass for what was read.
            self._reads.append((event, None if event.act is Act.mention else self._digest(event)))

    def take(self, with_absent: bool = False) -> list[tuple[Event, str]]:
        """The inputs that were used since the last `take`, each with the digest of its content.

        `with_absent` adds the files that were asked for and do not exist.
        """
        inputs, reads, self._reads = [], self._reads, []
        for event, digest in reads:
            if event.act is Act.mention and event.found and signature(event.path) != event.found:
                self.written.add(event.path)
            if event.path in self.written:
                continue
            if event.found:
                inputs.append((event, digest or file_digest(Path(event.path))))
            elif with_absent and not os.path.lexists(event.path):
                inputs.append((event, ABSENT))
        return inputs

    def _digest(self, event: Event) -> str | None:
        if not event.found or event.path in self.written:
            return None
        digest = file_digest(Path(event.path))
        return digest if signature(event.path) == event.found else CHANGED
