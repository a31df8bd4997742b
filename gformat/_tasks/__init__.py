"""How work is run: engines, the memory budget, scratch files and sorting."""
