"""`/undo` in an editor, where the user may have saved a file while a block ran."""

from generalagent.acp.asking import choose, option
from generalagent.acp.session import EditorSession
from generalagent.common.text import listed
from generalagent.workspace.reports import describe_move

_MOST_ASKED = 40  # one by one
_WHY = "These changed while a block was running. If you saved one yourself meanwhile, keep it."
_CANCEL = option("cancel", "Do not undo", "reject_once")


async def undo_turns(session: EditorSession, count: int) -> None:
    for _ in range(count):
        keep = await _files_to_keep(session)
        if keep is None:
            session.channel.say("That turn was not undone.")
            return
        moved = await session.agent.undo(keep)
        session.channel.say(describe_move(moved, "undo"))
        session.updates.settle()  # its notices are about this turn's state, and the next undo leaves that
        if moved is None:
            return


async def _files_to_keep(session: EditorSession) -> list[str] | None:
    """None if the user cancels."""
    names = session.agent.history.files_in_doubt()
    if not names:
        return []
    options = [option("undo", "Undo them"), option("keep", "Keep them")]
    if 1 < len(names) <= _MOST_ASKED:
        options.append(option("each", "Choose for each"))
    facts = f"{_WHY}\n{listed(names, _MOST_ASKED)}"
    chosen = await choose(session.channel, "Undo these files too?", facts, [*options, _CANCEL])
    if chosen == "each":
        return await _one_by_one(session, names)
    return {"undo": [], "keep": names}.get(chosen or "")


async def _one_by_one(session: EditorSession, names: list[str]) -> list[str] | None:
    options = [option("undo", "Undo it"), option("keep", "Keep it"), _CANCEL]
    keep = []
    for name in names:
        chosen = await choose(session.channel, f"Undo {name}?", name, options)
        if chosen not in ("undo", "keep"):
            return None
        if chosen == "keep":
            keep.append(name)
    return keep
