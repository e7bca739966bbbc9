"""Test problems, designs of experiments and noise."""
