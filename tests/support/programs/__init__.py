"""Random programs, to check that a restart, an undo or a fork between blocks changes nothing.

`generating` makes a program from a seed, out of the `pieces` that a `builder` keeps track of.
`judging` runs it in an Agent and in plain Python, and compares what the two runs show.
"""
