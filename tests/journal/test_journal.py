import os

import numpy as np
import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Dependencies, Record, Status
from surrogate_core.study.fingerprint import Fingerprint
from surrogate_core.study.planning.block import KEY, Origin

KEYS = [bytes([number]) * 12 for number in range(3)]  # the first is all zeros
DEPENDENCIES = Dependencies(Origin("a/b", "m:f", None, Fingerprint({}, {}, {}, {})), {})


def append(writer, values, status=Status.ok):
    with writer.opened():
        for key, value in zip(KEYS, values, strict=False):
            writer.append(key, Record.of(status, 0.5, value=value), DEPENDENCIES)


def write_file(folder, values, status=Status.ok):
    append(JournalWriter(folder), values, status)
    return max(folder.iterdir())


def read(folder, journal=None):
    journal = journal or Journal(folder, "")
    records = sorted(journal.records(journal.find(np.array(KEYS, KEY))))
    return [record.result()["value"] for _, record in records]


def test_values_come_back_exactly(tmp_path):
    array = np.array([[1 / 3, np.nan], [np.inf, -5e-324]]).T
    write_file(tmp_path, [array, np.float64(0.1), "é \udcff"])
    stored, number, text = read(tmp_path)
    np.testing.assert_array_equal(stored, array)
    assert (number, text) == (0.1, "é \\udcff")


def test_a_file_cut_anywhere_keeps_its_whole_records(tmp_path):
    path = write_file(tmp_path, [10, 11, 12])
    content, counts = path.read_bytes(), []
    for length in range(len(content) + 1):
        path.write_bytes(content[:length])
        counts.append(len(values := read(tmp_path)))
        assert values == [10, 11, 12][: len(values)]
    assert counts == sorted(counts)
    assert counts[-2:] == [2, 3]


def test_a_damaged_byte_never_gives_a_wrong_value(tmp_path):
    path = write_file(tmp_path, [10, 11, 12])
    content = path.read_bytes()
    for place in range(content.index(b"\n") + 1, len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        assert read(tmp_path) in ([], [10], [10, 11])


def test_of_duplicates_the_first_success_counts(tmp_path):
    write_file(tmp_path, ["failed"], Status.error)
    write_file(tmp_path, ["first"]), write_file(tmp_path, ["second"])
    write_file(tmp_path, ["failed"], Status.error)
    assert read(tmp_path) == ["first"]


def test_of_failures_the_latest_counts_even_in_an_older_file(tmp_path):
    veteran = JournalWriter(tmp_path)
    append(veteran, ["first"], Status.timeout)
    write_file(tmp_path, ["second"], Status.timeout)
    append(veteran, ["third"], Status.timeout)
    assert read(tmp_path) == ["third"]


def test_refreshing_finds_records_added_to_a_known_file(tmp_path):
    writer, journal = JournalWriter(tmp_path), Journal(tmp_path, "")
    for count in (1, 2, 3):
        append(writer, range(count))
        journal.refresh()
        assert read(tmp_path, journal) == list(range(count))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, 90), os.unlink])
def test_a_writer_starts_a_new_file_when_its_own_is_torn_or_gone(tmp_path, damage):
    append(writer := JournalWriter(tmp_path), [10])
    damage(max(tmp_path.iterdir()))
    append(writer, [20, 21])
    assert read(tmp_path) == [20, 21]


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "1.journal").write_bytes(b"surrogate-core journal 2\n")
    with pytest.raises(InputError, match=r"1\.journal has journal format 2"):
        Journal(tmp_path, "")
