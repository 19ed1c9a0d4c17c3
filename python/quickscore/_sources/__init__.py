"""Tables, streams and files, as batches of the columns wanted."""
