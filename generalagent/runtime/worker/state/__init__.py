"""Saves what blocks have made, and brings it back exactly, in another process.

`namespace` is the way in. Saved pickles call the functions here whose names begin with `make_`, `fill_` or `find`, so
their modules, names and parameters are part of the workspace format.
"""
