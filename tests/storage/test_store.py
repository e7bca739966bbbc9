import json

import pytest
import xarray as xr

from surrogate_core import open_results
from surrogate_core.errors import InputError
from surrogate_core.storage.folder import OutputFolder
from surrogate_core.storage.store import write_store
from surrogate_core.storage.variables import dimension_names


def publish(path, widths, stamp):
    group = xr.Dataset({"rmse": ("width", [10.0 * w for w in widths])}, {"width": widths})
    write_store(xr.DataTree.from_dict({"a/svr": group}), stamp, OutputFolder(path))


def test_a_reader_of_an_older_version_gets_an_error_not_a_mixture(tmp_path):
    publish(tmp_path, [2, 3], "aaaaaaaa")
    old = xr.open_datatree(tmp_path / "results.zarr")
    publish(tmp_path, [3, 2], "bbbbbbbb")
    with pytest.raises(RuntimeError, match="checksum"):
        old["a/svr"].rmse.sel(width=2).load()
    assert open_results(tmp_path)["a/svr"].rmse.sel(width=2) == 20


def test_a_missing_or_newer_store_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="no results"):
        open_results(tmp_path / "nowhere")
    publish(tmp_path, [1], "aaaaaaaa")
    attributes = tmp_path / "results.zarr" / ".zattrs"
    attributes.write_text(json.dumps(json.loads(attributes.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="results format 2"):
        open_results(tmp_path / "results.zarr")


def test_settings_that_clash_get_names_of_their_own():
    settings = ["width", "method", "method_", "seed", "rmse"]
    assert dimension_names(settings) == ["width", "method__", "method_", "seed_", "rmse_"]
