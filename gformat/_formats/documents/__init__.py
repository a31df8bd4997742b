"""Formats that hold a whole graph with its attributes in one document. They are loaded whole, up to a limit."""
