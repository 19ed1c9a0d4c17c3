"""Runs the engine on Dask, which schedules, moves, retries and spills."""
