"""The services of the operating system that the pipeline uses: processes, locks and files."""
