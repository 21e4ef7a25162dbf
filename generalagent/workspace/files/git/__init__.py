"""Takes a repository's branches, HEAD, index and stash back with the files.

`watch.py` records what an action changed, and `moving.py` undoes or redoes it. Those two import the other modules only
once there is work for them. Nothing here writes to the working tree.
"""
