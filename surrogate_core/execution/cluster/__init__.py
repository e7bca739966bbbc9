"""The Dask back end: local and shared clusters, their workers, and the dashboard."""
