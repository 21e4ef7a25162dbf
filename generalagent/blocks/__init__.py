"""Finds the fenced blocks and other matches in a text, also while it streams."""
