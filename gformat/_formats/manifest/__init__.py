"""A manifest names the files of each node type and relation. It comes from TOML, or from one of the `layouts`."""
