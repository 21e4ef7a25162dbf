"""Shell blocks, in one bash that keeps its directory and variables."""

import asyncio

from generalagent import Agent
from generalagent.interpreter import ShellInterpreter

asyncio.run(Agent(output_interpreters=[ShellInterpreter()]).run("How many files are in this folder?"))
