"""The chat's side of `/undo`, `/rewind` and `/restore`: what it asks, and what it shows."""

import re
from collections.abc import Sequence
from dataclasses import replace

from generalagent.common.text import one_line, visible
from generalagent.errors import AgentError
from generalagent.terminal.conversation import Conversation
from generalagent.terminal.picker import ask, pick
from generalagent.workspace import reports

_MOST_SHOWN = 40


async def undo_turns(chat: Conversation, count: int) -> bool:
    """Says whether all of them were undone."""
    for remaining in reversed(range(count)):
        keep = await _files_to_keep(chat)
        if keep is None:
            chat.page.line("That turn was not undone.")
            return False
        moved = await chat.agent.undo(keep)
        shown = moved and replace(moved, acted=moved.acted and not remaining)
        chat.page.paragraph(reports.describe_move(shown, "undo"))
        chat.show_notices()  # they are about this turn's state, and the next undo leaves that
        if moved is None:
            return False
    return True


async def rewind(chat: Conversation, answer: str) -> None:
    present = chat.agent.history.turns()[::-1]
    undone = chat.agent.history.undone_turns()[::-1]
    if not (present or undone):
        raise AgentError("There is no turn to go back to.")
    rows = [one_line(turn.text, 200) for turn in present]
    rows += [f"(undone) {one_line(turn.text, 200)}" for turn in undone]
    question = "Go to which?" if undone else "Go back to before which?"
    chosen = await pick(chat.page, rows, question, answer)
    if chosen is None:
        return
    if chosen >= len(present):
        moved = await chat.agent.return_to(undone[chosen - len(present)].number)
        chat.page.paragraph(reports.describe_move(moved, "rewind"))
    elif await undo_turns(chat, chosen + 1):
        chat.draft = present[chosen].text


async def restore(chat: Conversation, words: Sequence[str]) -> None:
    agent = chat.agent
    name = " ".join(word for word in words if word != "--list")
    if not name:
        chat.page.paragraph(reports.describe_taken(agent.history.taken_away()))
        return
    number = None
    if "--list" in words:
        rows = [reports.describe_version(version) for version in agent.history.versions(name)]
        if not rows:
            raise AgentError(f"This workspace has no version of {name}.")
        chosen = await pick(chat.page, rows, "Restore which?")
        if chosen is None:
            return
        number = chosen + 1
    chat.page.paragraph(reports.describe_restore(await agent.restore(name, number)))


async def _files_to_keep(chat: Conversation) -> list[str] | None:
    """None if the user cancels."""
    names = chat.agent.history.files_in_doubt()
    if not names:
        return []
    chat.page.paragraph("These changed while a block was running. If you saved one yourself meanwhile, keep it.")
    for number, name in enumerate(names[:_MOST_SHOWN], 1):
        chat.page.line(f"{number:>3}  {visible(name)}")
    if len(names) > _MOST_SHOWN:
        chat.page.line(f"     and {len(names) - _MOST_SHOWN:,} more, which you can keep by name")
    while True:
        try:
            answer = await ask("Keep which? (numbers or names, a for all, Enter for none): ")
        except (KeyboardInterrupt, EOFError):
            return None
        chosen = _chosen(answer, names)
        if chosen is not None:
            return chosen
        chat.page.line("Give numbers or names from the list.")


def _chosen(answer: str, names: list[str]) -> list[str] | None:
    """None if the answer is not understood."""
    by_word = {name: name for name in names} | {str(number): name for number, name in enumerate(names, 1)}
    if answer in ("a", "all"):
        return names
    words = [answer] if answer in by_word else re.findall(r"[^\s,]+", answer)
    if all(word in by_word for word in words):
        return [by_word[word] for word in words]
    return [] if answer in ("n", "none") else None
