"""Keeps the sandbox's promise, that whatever was done to the project unasked can be undone. It runs in the keeper."""
