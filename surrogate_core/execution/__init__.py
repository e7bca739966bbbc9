"""Running a plan's tasks and recording them in the journal, in one process or on a cluster."""
