"""Intervals, paired tests and cutoffs, from the figures that the engine gives."""
