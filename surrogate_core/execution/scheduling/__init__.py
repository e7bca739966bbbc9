"""Deciding which tasks must run, cutting them into batches, and running a batch."""
