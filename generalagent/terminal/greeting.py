"""Tells the user what a workspace holds, as the chat opens it."""

from pathlib import Path

from generalagent.agent import Agent
from generalagent.common.text import one_line
from generalagent.frontend.paths import short, with_tilde
from generalagent.terminal.page import Page
from generalagent.workspace import places
from generalagent.workspace.history import PastTurn


def greet(agent: Agent, page: Page) -> None:
    last_turn = agent.history.last_turn()
    if last_turn is None:
        unsaved = "" if agent.directory else " Nothing is saved."
        page.paragraph(f"Ask for anything. /help lists the commands, and Ctrl-D exits.{unsaved}", "dim")
        return
    page.line(f"Resumed {_name_of(agent.directory)}", "bold")
    _recall(last_turn, page)
    for status in agent.statuses():
        first_line, _, _ = status.partition("\n")
        page.line(one_line(first_line.rstrip(":"), page.width - 1), "dim")
    page.line(f"Directory: {with_tilde(agent.cwd)}", "dim")


def _name_of(directory: Path | None) -> str:
    if directory and places.is_in_store(directory):
        return directory.name
    return short(directory)


def _recall(turn: PastTurn, page: Page) -> None:
    """Show how the turn began and how it ended, a line for each."""
    room = page.width - len("Agent: ") - 1
    page.line(f"You:   {one_line(turn.text, room)}", "dim")
    answers = [message for message in turn.messages[1:] if message.kind in ("message", "result")]
    if answers:
        last = answers[-1].content.replace("**", "")
        page.line(f"Agent: {one_line(last, room)}", "dim")
