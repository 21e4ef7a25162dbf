"""The code that runs inside the user's Python.

It may use only the standard library of Python 3.8 and `cloudpickle`, and its imports must be relative: it is loaded
by path under a private name, so that nothing else of our install is visible there.
"""
