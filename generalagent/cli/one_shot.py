"""One turn, for a terminal, a pipe or a program."""

import json
import sys

from generalagent.agent import Agent
from generalagent.cli.options import say
from generalagent.common.text import printable
from generalagent.events import Event
from generalagent.events.plain_text import Printer
from generalagent.terminal.attachments import attachments
from generalagent.terminal.keyboard import during_turn

_EXIT_CODES = {"needs_approval": 3, "max_steps": 4, "interrupted": 130}


async def one_shot(agent: Agent, prompt: str, piped: str, as_json: bool) -> int:
    """When stdout is not a terminal it carries the answer alone, or with `as_json` the events."""
    screen = None if as_json else next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
    if screen:
        from generalagent.terminal.conversation import Conversation
        from generalagent.terminal.page import Page

        result = await Conversation(agent, Page(screen)).send(prompt, piped)
    else:
        attached = "\n\n".join(filter(None, [piped, *attachments(prompt, agent.cwd, say).values()]))
        with during_turn(agent.interrupt, hide_keys=False):
            result = await agent.listen(prompt, _print_json if as_json else Printer(_to_stderr), attached=attached)
    if result.stop_reason == "needs_approval":
        say("That action needs approval, and there is no terminal to ask on. Nothing ran. To allow it, pass -y.")
    elif result.stop_reason == "max_steps" and not screen:
        say("Stopped at the step limit (--max-steps).")
    elif result.stop_reason not in _EXIT_CODES and not as_json and screen is not sys.stdout:
        print(result.text)
    return _EXIT_CODES.get(result.stop_reason, 0)


def _print_json(event: Event) -> None:
    print(json.dumps(event.to_dict()), flush=True)


def _to_stderr(text: str | None) -> None:
    sys.stderr.write(printable(text or ""))
    sys.stderr.flush()
