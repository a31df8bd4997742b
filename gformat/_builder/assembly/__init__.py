"""The last stage: cuts everything at the partitions' bounds, describes it in a header, and writes it."""
