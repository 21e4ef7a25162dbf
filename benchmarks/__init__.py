"""Measurements, as ratios taken in one run. Run each from the repository's root: `python -m benchmarks.NAME`."""
