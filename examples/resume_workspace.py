"""A workspace keeps the conversation and the live variables, and can take a turn back."""

import asyncio

from generalagent import Agent


async def main() -> None:
    async with Agent.default("orchard") as agent:
        await agent.run("In Python, set trees = ['plum', 'pear'].")

    async with Agent.default("orchard") as agent:  # this could be another day, or after a crash
        await agent.run("Remove the pear from trees.")
        await agent.undo()
        await agent.run("Print trees.")


asyncio.run(main())
