"""The reader of users' tables: delimited text, aligned columns, Tecplot, xlsx and Parquet."""
