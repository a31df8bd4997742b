"""Choosing edges within rows, and the hash tables that relabel them. Samplers and subgraph filters share these."""
