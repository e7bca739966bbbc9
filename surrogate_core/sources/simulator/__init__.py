"""Calling users' own functions and commands, and never paying for a call twice."""
