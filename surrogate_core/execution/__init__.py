"""From a plan to the journal: Dask, batches, and the guarded child process."""
