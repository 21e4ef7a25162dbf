"""Two ways to take the output yourself: as text with `output_recall`, or as typed events with `stream`."""

import asyncio

from generalagent import Agent
from generalagent.events import TurnFinished


def shout(text: str | None) -> None:
    print("(end of turn)\n" if text is None else text.upper(), end="", flush=True)


async def main() -> None:
    async with Agent.empty() as agent:
        await agent.run("Say hello.", output_recall=shout)
        async for event in agent.stream("Now say goodbye."):
            if isinstance(event, TurnFinished):
                print(f"{event.result.text} ({event.result.usage.total_tokens} tokens)")


asyncio.run(main())
