"""`python -m generalagent`."""

from generalagent.cli import main

main()
