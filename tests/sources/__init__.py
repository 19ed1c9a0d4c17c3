"""Tests of reading tables, streams and files."""
