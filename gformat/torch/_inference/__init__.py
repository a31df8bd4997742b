"""Runs a model over all nodes, a layer at a time.

`infer` drives the layers. `blocks` cuts the nodes into ranges, and gives each with its in-edges. `layers` calls a layer
on a block, so that it gives what it would on the whole graph.
"""
