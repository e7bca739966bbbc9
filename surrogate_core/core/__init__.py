"""The types that all other parts share: spaces, problems, evaluations, optimisers and methods."""
