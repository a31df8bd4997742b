"""Outside formats, to and from batches of edges."""
