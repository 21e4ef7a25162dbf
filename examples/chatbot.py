"""A plain chatbot: a role and a memory, and nothing that runs."""

import asyncio

from generalagent import Agent


async def main() -> None:
    async with Agent.empty() as agent:
        await agent.run("My name is Ada, and I keep bees.")
        await agent.run("Suggest a name for my honey.")


asyncio.run(main())
