"""The Parquet store: schemas, cache keys, atomic writes and the format version."""
