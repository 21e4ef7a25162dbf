"""A program gives the agent data, and gets a validated value back. Nothing here is async but one call."""

import asyncio
from dataclasses import dataclass

from generalagent import Agent


@dataclass
class Harvest:
    total: int
    most: str


with Agent.default() as agent:
    asyncio.run(agent.set_variables(crates={"plum": 12, "pear": 7}))
    result = agent.run_sync("How many crates are there in `crates`, and of which fruit most?", output=Harvest)

if result.value:
    print(f"{result.value.total} crates, mostly {result.value.most}")
