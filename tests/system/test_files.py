"""Locks, atomic writes and append-only files, on real files and between real processes."""

import resource
import stat
import subprocess
import sys

import pytest

from surrogate_core.system.append_only import AppendOnlyWriter, unread_parts
from surrogate_core.system.atomic import write_atomically
from surrogate_core.system.locks import locked, try_lock

HOLDER = """
import sys
from pathlib import Path
from surrogate_core.system.locks import locked
with locked(Path(sys.argv[1]), length=2, starts=[0]):
    print(flush=True)
    input()
"""


@pytest.fixture
def holder(tmp_path):
    """Another process, which holds the first two bytes of the file `lock`."""
    command = [sys.executable, "-c", HOLDER, tmp_path / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process
        process.kill()


def test_a_lock_takes_a_free_range_without_waiting(tmp_path, holder):
    with locked(tmp_path / "lock", lambda: pytest.fail("It waited."), 2, [0, 2]) as failure:
        assert failure is None


def test_a_lock_is_waited_for_until_its_holder_dies(tmp_path, holder):
    with (tmp_path / "lock").open("rb") as file:
        assert not try_lock(file)
    with locked(tmp_path / "lock", on_wait=holder.kill):
        assert holder.wait(10) == -9


def test_an_atomic_write_can_be_private_and_leaves_no_draft(tmp_path):
    (path := tmp_path / "keys").write_text("old")
    write_atomically(path, b"new", 0o600)
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def append(writer, record):
    with writer.appending():
        writer.write(record)


def unread(folder, read_to, **options):
    return [stream.read() for _, stream in unread_parts(folder, ".log", read_to, **options)]


def test_nothing_is_appended_after_a_write_that_failed_half_way(tmp_path):
    append(writer := AppendOnlyWriter(tmp_path, ".log"), b"one\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (6, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            append(writer, b"two\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    append(writer, b"three\n")
    append(writer, b"four\n")
    assert unread(tmp_path, {}) == [b"one\ntw", b"three\nfour\n"]


def test_a_reader_goes_on_where_it_stopped(tmp_path):
    (tmp_path / "a.log").write_bytes(b"one\ntwo\n")
    (tmp_path / "b.log").write_bytes(b"one\n")
    (tmp_path / "folder.log").mkdir()
    assert unread(tmp_path, {"a": 4, "b": 4}) == [b"two\n", b""]
    assert unread(tmp_path, {"a": 4, "b": 4}, trust_sizes=True) == [b"two\n"]
