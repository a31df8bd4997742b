"""Folders in the layout of a benchmark collection, where the name of each file says what it holds."""
