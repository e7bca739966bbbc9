"""The study file: its YAML reader, and the schema that checks its keys and values."""
