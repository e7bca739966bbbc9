"""Resolving the names in a study file to methods, problems and files, and checking them."""
