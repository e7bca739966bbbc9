"""Running trials in supervised processes, so that a hang or a crash costs only its own trial.

A worker's `TrialSupervisor` asks its fork server for a runner, sends it tasks, and gets records.
"""
