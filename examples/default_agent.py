"""The agent that the command runs. It asks on the terminal before each action."""

import asyncio

from generalagent import Agent


async def main() -> None:
    async with Agent.default() as agent:
        result = await agent.run("What is the 30th Fibonacci number? Work it out with Python.")
    print(f"Ended as {result.stop_reason}, after {len(result.used_tools)} action(s).")


asyncio.run(main())
