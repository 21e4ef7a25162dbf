"""A read block indexes documents, and their passages accompany later questions."""

import asyncio
from pathlib import Path

from generalagent import Agent
from generalagent.interpreter import RetrieveInterpreter


async def main() -> None:
    retrieve = RetrieveInterpreter()
    async with Agent(input_interpreters=[retrieve], output_interpreters=[retrieve]) as agent:
        await agent.run(f"```read\n{Path(__file__).with_name('handbook.md')}\n```")
        await agent.run("When are the plums picked?")


asyncio.run(main())
