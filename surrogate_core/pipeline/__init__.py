"""The steps of a run, which `surrogate run` and the Snakemake rules share."""
