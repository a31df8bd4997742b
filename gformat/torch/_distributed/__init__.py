"""Sampling by ranks that each hold only some partitions."""
