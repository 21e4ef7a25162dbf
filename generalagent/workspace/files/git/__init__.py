"""Takes a repository's branches, HEAD, index and stash back with the files. Nothing here writes to the working tree.

`watch.py` records an action: it takes a `snapshot` before and after, and only if they differ is there any `comparing`.
`moving.py` undoes or redoes a turn: it joins the records into a `net_change`, and then come `planning` and `writing`.
"""
