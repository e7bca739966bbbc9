"""Reading users' tables: CSV, TSV, whitespace columns and xlsx."""
