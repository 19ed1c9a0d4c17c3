"""Turns what users hold into arrays that the kernels can read."""
