"""What a study keeps on disk: the journal and the zarr store."""
