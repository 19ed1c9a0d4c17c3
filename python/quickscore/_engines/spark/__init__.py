"""Runs the engine on Spark, through the DataFrame API alone."""
