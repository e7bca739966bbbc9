"""What the pipeline needs from the operating system: processes, and writing and tracking files."""
