"""TOML manifests, which name the files of node types and relations, or the tables of a database."""
