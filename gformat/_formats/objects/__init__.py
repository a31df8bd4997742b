"""Python objects that `convert` takes in place of a file."""
