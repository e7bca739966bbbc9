"""From results to summaries and profiles."""
