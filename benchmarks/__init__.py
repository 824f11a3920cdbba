"""Timings beside the peers, and simulations of error rates. `python -m benchmarks` runs the timings."""
