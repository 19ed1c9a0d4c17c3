"""Tests of scoring on Dask."""
