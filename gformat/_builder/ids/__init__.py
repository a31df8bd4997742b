"""Ids and categories in batches, and how they are ranked in bounded memory. It knows nothing of graphs."""
