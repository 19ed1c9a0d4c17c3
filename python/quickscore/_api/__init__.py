"""The public functions and classes that score many metrics at once."""
