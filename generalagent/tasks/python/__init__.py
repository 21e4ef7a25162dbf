"""All that is particular to projects in Python. `language.py` is what the rest of `tasks/` sees of it."""
