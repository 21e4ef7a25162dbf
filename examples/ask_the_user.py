"""The model can end its turn with a question, which the next message answers."""

import asyncio

from generalagent import Agent
from generalagent.interpreter import AskInterpreter


async def main() -> None:
    async with Agent(output_interpreters=[AskInterpreter()]) as agent:
        result = await agent.run("Give me a recipe for my favourite jam.", output_recall=None)
        if result.stop_reason == "stopped":
            print(f"The model asked: {result.text}")
            await agent.run("Plum.")


asyncio.run(main())
