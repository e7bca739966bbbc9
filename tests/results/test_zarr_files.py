import json

import numpy as np
import pytest
import xarray as xr
from numcodecs import JenkinsLookup3, VLenUTF8

from surrogate_core.results import zarr_files
from surrogate_core.results.integrity import damaged_file

CHECKSUM = JenkinsLookup3(initval=7)


def random_tree(seed):
    rng = np.random.default_rng(seed)
    sizes = dict(zip("abc", rng.integers([1, 1, 0], [8, 6, 4]).tolist(), strict=True))

    def variable(dimensions, values):
        return tuple(dimensions), rng.choice(values, [sizes[name] for name in dimensions])

    group = xr.Dataset(
        {
            "float": variable("abc", [np.nan, np.inf, -0.5, 1e-300]),
            "missing": variable("ab", [np.nan]),
            "integer": variable("ba", [0, -1, 2**60]),
            "truth": variable("a", [True, False]),
            "word": variable("ab", ["", "ok", "größer"]),
            "text": variable("ab", np.array(["", "µ\n" * 500], object)),
            "scalar": ((), 2.5, {"units": "°C", "steps": np.arange(2), "size": np.int64(3)}),
        },
        {"a": np.arange(sizes["a"]), "name": variable("a", ["x", "y"]), "lone": ("d", [1.0])},
        {"methods": ["one", "two"], "is_default": False},
    )
    group["lazy"] = group["float"].chunk(a=2)
    group["label"] = ("label", np.array(["from", "pandas"], object))
    group["turned"] = group["float"].transpose()
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs={"name": "n"}), "e/my method": group})


@pytest.mark.parametrize("seed", range(4))
def test_a_store_reads_back_as_one_that_xarray_writes(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(zarr_files, "BYTES_IN_A_CHUNK", [40, 100][seed % 2])
    tree, ours, theirs = random_tree(seed), tmp_path / "ours.zarr", tmp_path / "theirs.zarr"
    zarr_files.write_zarr(tree, ours, CHECKSUM)
    tree.to_zarr(theirs, zarr_format=2, consolidated=True)
    assert damaged_file(ours) is None
    expected = xr.open_datatree(theirs, engine="zarr").load()
    for consolidated in (True, False):
        found = xr.open_datatree(ours, engine="zarr", consolidated=consolidated).load()
        xr.testing.assert_identical(found, expected)
    for name, variable in expected["e/my method"].variables.items():
        assert found["e/my method"][name].dtype == variable.dtype


def test_the_metadata_are_those_of_zarr(tmp_path):
    group = random_tree(0)["e/my method"].to_dataset()[["missing", "text", "word", "truth"]]
    zarr_files.write_zarr(xr.DataTree(group), tmp_path / "ours", CHECKSUM)
    filters = {name: {"filters": [CHECKSUM]} for name in group.variables}
    filters["text"] = {"filters": [VLenUTF8(), CHECKSUM]}
    group.to_zarr(tmp_path / "theirs", encoding=filters, zarr_format=2, consolidated=True)
    ours, theirs = (json.loads(path.read_text()) for path in sorted(tmp_path.glob("*/.zmetadata")))
    assert ours == theirs
