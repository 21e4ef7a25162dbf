"""Watches the project's files, and takes changes to them back.

Closing any descriptor of a file drops a process's POSIX locks on it, which ruins a database that the process has open.
So the host's process never opens a project's file. `changes.py` and `client.py` run in the host, and ask a child
process, `keeper.py`, to do the rest.
"""
