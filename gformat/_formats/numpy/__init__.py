"""Arrays, in memory or in `.npy` and `.npz` files, and SciPy's sparse matrices."""
