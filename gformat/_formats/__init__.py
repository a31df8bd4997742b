"""Outside formats, to and from batches of edges. It knows nothing of partitions.

`locations` finds an input's files, `streams` gets their bytes, and `detect` hands each to its reader in `text`,
`arrow`, `numpy`, `documents`, `datasets` or `objects`. Readers describe what they found in the terms of `model`.
Whatever a file does not say of itself is decided in `guess`, and told to the user through `notes`.
"""
