"""Your functions, called by name from the model's Python blocks. They run in this process."""

import asyncio

from generalagent import Agent
from generalagent.interpreter import PythonInterpreter
from generalagent.tools import Tools

readings = {"north": [11.5, 12.5, 15.0], "south": [18.0, 21.0]}


def temperatures(field: str) -> list[float]:
    """Today's readings in °C for the "north" or the "south" field."""
    return readings[field]


python = PythonInterpreter(tools=Tools([temperatures]), import_code="from statistics import mean")
asyncio.run(Agent(output_interpreters=[python]).run("What was the mean temperature in the north field?"))
