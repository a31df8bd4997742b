"""The last stage: plan the file, write each partition, and commit.

`description` makes a `plan`: the header, and for each partition the arrays that it is to have. Those arrays hold only
their own rows, and pickle, so `writing` can store a partition in any process and in any file, as `parts` does. An
update and `PartitionWriter` write theirs in the same way.
"""
