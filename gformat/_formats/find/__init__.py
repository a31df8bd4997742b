"""The first step: the files that a location stands for, and their plain bytes."""
