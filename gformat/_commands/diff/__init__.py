"""`diff`: numbers the ids of two graphs together, sorts their rows' digests together, and counts what is unmatched."""
