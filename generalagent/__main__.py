"""`python -m generalagent`."""

import os
import sys

# `-m` puts the current folder first, where a project's `random.py` would be imported in the place of Python's.
if not sys.flags.safe_path and sys.path[0] != os.path.dirname(os.path.dirname(__file__)):
    del sys.path[0]

from generalagent.cli import main

main()
