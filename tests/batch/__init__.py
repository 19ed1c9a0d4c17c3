"""Tests of `evaluate`, `Evaluator`, `Report` and the command."""
