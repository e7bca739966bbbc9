"""The calls of a study's simulators, as a whole run sees them."""
