"""The practical variant of the SVR trust region. `iteration.descend` shows its main loop."""
