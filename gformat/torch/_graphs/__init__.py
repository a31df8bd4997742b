"""Whole graphs: `loader` gives the one `Loader` its inputs and one of the `sources`, which make `batches`."""
