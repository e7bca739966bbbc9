"""From results to a self-contained page."""
