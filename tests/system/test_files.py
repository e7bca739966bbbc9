"""Atomic writes and append-only files, on real files."""

import resource
import stat

import pytest

from surrogate_core.system.append_only import AppendOnlyWriter, unread_parts
from surrogate_core.system.atomic import write_atomically


def test_an_atomic_write_can_be_private_and_leaves_no_draft(tmp_path):
    (path := tmp_path / "keys").write_text("old")
    write_atomically(path, b"new", 0o600)
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def append(writer, record):
    with writer.appending():
        writer.write(record)


def unread(folder, read_to):
    return [stream.read() for _, stream in unread_parts(folder, ".log", read_to)]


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
    assert unread(tmp_path, {"a": 4, "b": 4}) == [b"two\n"]
