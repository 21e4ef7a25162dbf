"""File blocks: each change is shown as a diff for approval."""

import asyncio

from generalagent import Agent
from generalagent.interpreter import FileInterpreter

asyncio.run(Agent(output_interpreters=[FileInterpreter()]).run("Start a todo.md for the harvest, and show it."))
