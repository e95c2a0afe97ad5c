"""Sources in, a Parquet dataset out; the rewriting study; synthetic data."""
