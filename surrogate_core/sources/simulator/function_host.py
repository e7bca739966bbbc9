"""The process in which a user's function runs.

It answers each point with the outputs, or with a traceback. Before the function uses a file, it
sends a FileEvent and waits for the go-ahead.
"""

import os
import pkgutil
import sys
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from surrogate_core.sources.simulator.simulator import UNNAMED
from surrogate_core.system.file_tracking import FileEvent, FileListener


def serve(connection: Connection) -> None:
    target, order, params, study_folder, native_data = connection.recv()
    sys.dont_write_bytecode = True  # bytecode can outlive a quick edit of its source
    sys.path.append(folder := str(Path.cwd()))
    sending = threading.RLock()  # the function's threads open files too
    is_calling = False

    def announce(event: FileEvent) -> None:
        with sending:
            if is_calling:
                connection.send(event)
                connection.recv()

    listener = FileListener(announce, study_folder, folder)
    while True:
        (x, variables), outputs, failure = connection.recv(), {}, ""
        os.environ.update(variables)  # which tell an MPI launcher this call's nodes
        is_calling = True
        try:
            with listener:  # ends before a traceback reads the source of every frame
                listener.mention(native_data)
                native_data, function = [], pkgutil.resolve_name(target)
                function = partial(function, **deepcopy(params))
                value = function(np.array([x[name] for name in order])) if order else function(**x)
                named = value if isinstance(value, Mapping) else {UNNAMED: value}
                outputs = {str(name): float(np.asarray(y).item()) for name, y in named.items()}
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            failure = f"{cause}\n\n{traceback.format_exc()}"
        with sending:
            is_calling = False
            connection.send((outputs, failure))


if __name__ == "__main__":
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    with suppress(EOFError, ConnectionError):
        serve(Connection(descriptor))
