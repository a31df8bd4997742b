"""The neighbour loaders: their inputs, the order of an epoch, prefetching, and batches as tensors."""
