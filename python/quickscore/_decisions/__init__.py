"""How sure a metric is, which model is better, and where to put the cutoff."""
