"""Rows that are only ever seen a chunk at a time. Dask is imported once its first collection arrives."""
