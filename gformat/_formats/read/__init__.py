"""The second step: a file or a data frame as an `InputTable`, which yields batches of Arrow arrays."""
