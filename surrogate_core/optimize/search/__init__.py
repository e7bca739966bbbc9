"""`surrogate_search`, a global optimiser for costly problems with limits and mixed inputs."""
