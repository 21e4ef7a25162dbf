"""`/permissions`: lists what the user has allowed, and takes it back."""

from generalagent.common.text import visible
from generalagent.errors import AgentError
from generalagent.terminal.conversation import Conversation

_ALL = ("all", "clear", "reset")


async def review_permissions(chat: Conversation, argument: str) -> None:
    by_number = {str(number): each for number, each in enumerate(chat.agent.permissions(), 1)}
    if not by_number:
        chat.page.line("You have allowed nothing for longer than once.")
    elif not argument:
        for number, permission in by_number.items():
            chat.page.line(f"{number}. {visible(permission)}")
        chat.page.line("Take one back with /permissions N, or all with /permissions clear.", "dim")
    elif argument in by_number or argument in _ALL:
        for permission in by_number.values() if argument in _ALL else [by_number[argument]]:
            chat.agent.revoke(permission)
            chat.page.line(f"Taken back: {visible(permission)}")
    else:
        raise AgentError(f"/permissions takes a number from 1 to {len(by_number)}, or clear.")
