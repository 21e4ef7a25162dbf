"""The program behind `file search` and `file list`.

It is a child process, because the host may open no file of the project, and only a kill stops a runaway regex.
"""
