"""Feeds batches to the Rust engine, on one machine or many, and reads out what it found."""
