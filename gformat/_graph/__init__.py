"""The graph over a container: node types, relations, partitions, id maps and invariants."""
