import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest
import xarray as xr

from surrogate_core import open_results
from surrogate_core.core.errors import InputError
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.locks import publishing
from surrogate_core.results.publish import write_store
from surrogate_core.results.variables import dimension_names


def publish(path, stamp, **widths):
    groups = {
        f"a/{label}": xr.Dataset({"rmse": ("width", [10.0 * w for w in each])}, {"width": each})
        for label, each in widths.items()
    }
    for group in groups.values():
        group.rmse.encoding["chunks"] = (2,)
    folder = OutputFolder(path)
    with publishing(folder) as drafts:
        write_store(xr.DataTree.from_dict(groups), stamp * 8, folder.store, drafts)


@pytest.mark.parametrize(
    "later",
    [
        [{"svr": [4, 3, 2, 1]}],
        [{"svr": [1, 2]}],
        [{"other": [1]}],
        [{"other": [1]}, {"other": [2]}, {"svr": [1]}],
    ],
    ids=["reordered", "shrunk", "removed", "several versions on"],
)
def test_a_reader_of_an_older_version_gets_an_error_not_a_mixture(tmp_path, later):
    publish(tmp_path, "a", svr=[1, 2, 3, 4])
    old = xr.open_datatree(tmp_path / "results.zarr")
    for stamp, widths in zip("bcd", later, strict=False):
        publish(tmp_path, stamp, **widths)
    with pytest.raises((RuntimeError, ValueError)):
        old["a/svr"].rmse.sel(width=4).load()
    new = xr.open_datatree(tmp_path / "results.zarr").load()["a"]
    assert {name: (group.rmse / 10).values.tolist() for name, group in new.items()} == later[-1]


def test_a_reader_during_many_replacements_sees_whole_versions_or_errors(tmp_path):
    versions = [[1, 2, 3, 4], [4, 3, 2, 1, 5, 6], [2]]
    publish(tmp_path, "0", svr=versions[0])
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(
            lambda: [publish(tmp_path, f"{n:x}", svr=versions[n % 3]) for n in range(1, 16)]
        )
        while True:
            is_last = writing.done()
            with nullcontext() if is_last else suppress(RuntimeError, ValueError):
                rmse = xr.open_datatree(tmp_path / "results.zarr")["a/svr"].rmse.load()
                assert (rmse == 10 * rmse.width).all()
                assert rmse.width.values.tolist() in versions
            if is_last:
                break
        writing.result()


def test_what_a_user_put_in_the_store_is_kept(tmp_path):
    publish(tmp_path, "a", svr=[1])
    store = tmp_path / "results.zarr"
    (store / "notes.txt").write_text("mine")
    xr.Dataset({"cost": ("run", [5, 6])}).to_zarr(
        store, group="my/costs", mode="a", zarr_format=2, consolidated=False
    )
    publish(tmp_path, "b", svr=[2])
    assert (store / "notes.txt").read_text() == "mine"
    kept = xr.open_zarr(store, group="my/costs", consolidated=False)
    assert kept.cost.values.tolist() == [5, 6]


def test_a_missing_or_newer_store_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="no results"):
        open_results(tmp_path / "nowhere")
    publish(tmp_path, "a", svr=[1])
    attributes = tmp_path / "results.zarr" / ".zattrs"
    attributes.write_text(json.dumps(json.loads(attributes.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="results format 2"):
        open_results(tmp_path / "results.zarr")


def test_settings_that_clash_get_names_of_their_own():
    settings = ["width", "method", "method_", "seed", "rmse"]
    assert dimension_names(settings) == ["width", "method__", "method_", "seed_", "rmse_"]
