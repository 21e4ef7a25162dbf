"""The chat."""

import sys

from prompt_toolkit import PromptSession

from generalagent.agent import Agent
from generalagent.errors import AgentError
from generalagent.terminal.interrupts import interrupting
from generalagent.text import one_line, printable


async def chat(agent: Agent) -> None:
    if head := agent.workspace.log.head:
        turn = agent.workspace.log.turn_of(head)
        print(f"> {one_line(turn[0].message.content, 76)}\n{one_line(head.message.content, 78)}")
    session: PromptSession[str] = PromptSession("> ")
    while True:
        try:
            text = await session.prompt_async()
            if text.strip():
                with interrupting(agent):
                    await agent.run(text)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        except AgentError as error:
            print(f"Error: {printable(str(error))}", file=sys.stderr)
