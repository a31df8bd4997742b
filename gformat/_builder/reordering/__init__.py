"""The stage that renumbers the nodes. Only `--reorder` and `--partition-by` have it."""
