"""The process of one task. It runs in the user's Python: 3.8 or newer, with only the standard library."""
