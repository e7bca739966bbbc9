"""The check that this system can run a study."""

import sys


def require_posix() -> None:
    """Exit with a message on Windows, which has no `fork` to isolate the trials."""
    if sys.platform == "win32":
        print(
            "surrogate-core needs a POSIX system, such as Linux or macOS. On Windows, install it "
            "in WSL (Windows Subsystem for Linux).",
            file=sys.stderr,
        )
        sys.exit(2)
