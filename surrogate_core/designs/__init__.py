"""Designs of experiments in the unit cube."""
