"""The drop-in functions on Dask collections."""
