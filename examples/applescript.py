"""AppleScript blocks, which are offered where osascript is on PATH."""

import asyncio

from generalagent import Agent
from generalagent.interpreter import AppleScriptInterpreter

asyncio.run(Agent(output_interpreters=[AppleScriptInterpreter()]).run("Which application is in front?"))
