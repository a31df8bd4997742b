"""An open graph as plain typed records: `Store`, its node types, relations, layouts and columns.

All of them point to one `Parts`, which owns every map, descriptor and cache, and frees them when it is closed. No
record points back up, so a graph that is dropped without `close` is freed at once too.
"""
