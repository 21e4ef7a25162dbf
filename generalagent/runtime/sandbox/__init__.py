"""The sandbox: a bubblewrap that holds the shell and Python. `sandbox.py` is where to begin."""
