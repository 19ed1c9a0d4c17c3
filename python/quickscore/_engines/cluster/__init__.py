"""An exact evaluation across machines, whichever of Dask and Spark runs it."""
