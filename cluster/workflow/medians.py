"""Prints each method's median score, over the stores that it is given."""

import sys

import pandas as pd
import xarray as xr

medians = {
    name: experiment["summary"].score.median(["problem", "seed"]).to_series()
    for store in sys.argv[1:]
    for name, experiment in xr.open_datatree(store).children.items()
}
pd.concat(medians, names=["experiment"]).to_csv(sys.stdout)
