"""Native function calling. The schema comes from the function's signature and docstring."""

import asyncio
from operator import add, mul, sub, truediv
from typing import Literal

from generalagent import Agent


def calculate(a: float, operator: Literal["+", "-", "*", "/"], b: float) -> float:
    """Do arithmetic on two numbers."""
    return {"+": add, "-": sub, "*": mul, "/": truediv}[operator](a, b)


result = asyncio.run(Agent(tools=[calculate]).run("What is 17 times 23?"))
for used in result.used_tools:
    print(f"{used.name} gave {used.output}")
