"""Intervals, comparisons, cutoffs, tables and pictures."""
