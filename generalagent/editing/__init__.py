"""Changing part of a text file, and nothing else about it."""
