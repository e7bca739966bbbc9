"""The report: a self-contained page, files for a paper, and a summary for the terminal."""
