"""Whole graphs to and from PyG, and an open graph behind its store interfaces."""
