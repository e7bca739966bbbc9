"""One design, one fit or one run: plain functions of their inputs."""
