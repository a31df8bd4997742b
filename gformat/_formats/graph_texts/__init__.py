"""Text formats that hold a graph, and not just a table: they declare sizes, or list neighbours."""
