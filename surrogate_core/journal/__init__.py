"""The append-only record of every finished task."""
