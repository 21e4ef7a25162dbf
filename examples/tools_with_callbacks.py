"""Several tools, one async and one with its own schema, watched through callbacks."""

import asyncio

from generalagent import Agent
from generalagent.tools import Tool


async def stock(fruit: str) -> int:
    """How many crates are in the barn.

    Args:
        fruit: Its name, in the singular.
    """
    return {"plum": 12, "pear": 5}[fruit]


price = Tool(
    name="price",
    description="The price of one crate.",
    input_schema={"type": "object", "properties": {"fruit": {"enum": ["plum", "pear"]}}, "required": ["fruit"]},
    execute=lambda fruit: {"plum": 18, "pear": 14}[fruit],
)


class Watcher:
    def on_tool_start(self, event):
        print(f"-> {event.name} {event.input}")

    def on_tool_end(self, event):
        print(f"<- {event.status}: {event.output}")

    async def on_agent_end(self, event):
        print(f"{event.result.usage.total_tokens} tokens: {event.result.text}")


agent = Agent(tools=[stock, price], callbacks=Watcher())
asyncio.run(agent.run("What are our plums worth?", output_recall=None))
