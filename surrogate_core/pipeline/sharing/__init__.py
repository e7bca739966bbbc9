"""Working with others: merging their results, and packing a study into an archive."""
