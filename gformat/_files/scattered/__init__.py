"""Reads many small ranges of a file at once: merged into few requests, with many of those in flight.

`requests` merges ranges. `local` reads a raw local file, through `aio` where it can.
"""
