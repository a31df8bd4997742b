"""What every layer needs: arrays, arguments, messages, memory, threads, random numbers and Numba.

Only the modules that kernels import load Numba: `compiler`, `kernel_cache`, `intrinsics`, `random`, `system_calls` and
`vectors`.
"""
