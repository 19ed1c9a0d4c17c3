"""Exact metrics on Dask."""
