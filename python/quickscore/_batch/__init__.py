"""Many metrics from one pass over batches of rows: summaries, their merging, and their formulas."""
