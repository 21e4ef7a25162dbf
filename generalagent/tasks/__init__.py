"""Tasks: described once in words, compiled into Python, and then run with no model."""
