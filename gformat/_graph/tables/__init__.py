"""Edges and nodes as tables, with original ids, label texts and dates. `to_arrow` and `export` share it."""
