"""Does one turn, for a terminal, a pipe or a program."""

import json
import sys
from typing import TextIO

from generalagent.agent import Agent
from generalagent.cli.launch import Launch
from generalagent.cli.options import say
from generalagent.common.text import printable
from generalagent.events import Event, Result
from generalagent.events.plain_text import WHY_STOPPED, Printer
from generalagent.frontend.attachments import attached_to
from generalagent.terminal.keyboard import interrupting

_EXIT_CODES = {"needs_approval": 3, "declined": 3, "max_steps": 4, "max_cost": 4, "repeating": 4, "interrupted": 130}


async def one_shot(agent: Agent, launch: Launch, prompt: str, piped: str) -> int:
    """Return the exit code. When stdout is not a terminal it carries the answer alone, or with --json the events."""
    as_json = launch.options.as_json
    terminal = None if as_json else _terminal()
    if terminal:
        from generalagent.terminal.conversation import Conversation
        from generalagent.terminal.page import Page

        result = await Conversation(agent, Page(terminal), launch).send(prompt, piped)
    else:
        result = await _plain_turn(agent, prompt, piped, as_json)
    is_answered = result.stop_reason not in _EXIT_CODES
    stdout_has_the_answer = as_json or terminal is sys.stdout
    if result.stop_reason == "needs_approval":
        say("That action needs approval, and there is no terminal to ask on. It did not run. To allow it, pass -y.")
    elif result.stop_reason in WHY_STOPPED and not terminal:
        say(WHY_STOPPED[result.stop_reason])
    elif is_answered and not stdout_has_the_answer:
        print(result.text)
    return _EXIT_CODES.get(result.stop_reason, 0)


def _terminal() -> TextIO | None:
    for stream in (sys.stdout, sys.stderr):
        if stream.isatty():
            return stream
    return None


async def _plain_turn(agent: Agent, prompt: str, piped: str, as_json: bool) -> Result:
    attached = attached_to(prompt, piped, agent.cwd, say)
    listener = _print_json if as_json else Printer(_to_stderr)
    with interrupting(agent.interrupt):
        return await agent.listen(prompt, listener, attached=attached.text, pictures=attached.pictures)


def _print_json(event: Event) -> None:
    print(json.dumps(event.to_dict()), flush=True)


def _to_stderr(text: str | None) -> None:
    sys.stderr.write(printable(text or ""))
    sys.stderr.flush()
