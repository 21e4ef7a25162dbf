"""A role of your own, as a jinja2 template."""

import asyncio

from generalagent import Agent
from generalagent.interpreter import RoleInterpreter

role = RoleInterpreter(system_prompt="Today is {{ now }}. Translate each message into French, and say nothing else.")
asyncio.run(Agent(output_interpreters=[role]).run("The plums are ripe."))
