"""A plan that the user writes. The agent works through its leaves in order."""

import asyncio

from generalagent import Agent
from generalagent.interpreter import PlanInterpreter

REQUEST = """Think up a recipe.
```plan
Choose the fruit
    Name a red plum
    Name a yellow plum
Write a recipe that uses both
```"""

plan = PlanInterpreter()
asyncio.run(Agent(input_interpreters=[plan], output_interpreters=[plan]).run(REQUEST))
