"""Work on columns that nodes and edges both need: numbering ids, joining batches, and ordering tables."""
