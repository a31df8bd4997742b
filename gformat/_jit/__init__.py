"""What all kernels share. Importing this package, or its `threads` module, does not load Numba."""
