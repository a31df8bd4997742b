"""One `Loader`, which runs any sampler on any source.

| Part | Job |
| --- | --- |
| `Inputs` | What an epoch goes through. It gives the seeds of a batch |
| `Sampler` | Turns those seeds into a `Sample`: a subgraph without data |
| `Source` | Has the data: a file, or PyG's `Data` |
| `BatchMaker` | Gathers a sample's data from the source, and makes PyG's object |
| `Loader` | Epochs, resuming, ranks, threads, workers and the device |

A new kind of loader is a subclass that names its inputs and its sampler, as those of `neighbors.py` do.
"""
