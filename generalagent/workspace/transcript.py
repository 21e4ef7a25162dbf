"""A conversation as Markdown, as JSON or as a Jupyter notebook."""

import json
import math
from collections.abc import Collection, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from generalagent.blocks.fences import Block
from generalagent.messages import Message
from generalagent.workspace.database import Database
from generalagent.workspace.log import Entry, Log

_NOT_RUN = ("declined", "skipped")
_CELL_MAGICS = {"python": "", "shell": "%%bash\n"}


def of_workspace(directory: Path, in_json: bool, with_undone: bool) -> str:
    """This takes no lock and writes nothing, so it works on a workspace that is in use."""
    with closing(Database(directory, read_only=True)) as database:
        entries = Log(database).all_with_notes()
        undone = Log(database).abandoned() if with_undone else []
    entries = sorted([*entries, *undone], key=lambda entry: entry.id or math.inf)  # the notes that wait have no id
    render = as_json if in_json else as_markdown
    return render(entries, {entry.id for entry in undone})


def as_markdown(entries: Sequence[Entry], undone: Collection[int] = ()) -> str:
    sections = [_section(entry.message, " (undone)" if entry.id in undone else "") for entry in entries]
    return "\n\n".join(sections) + "\n" if entries else ""


def _section(message: Message, mark: str = "") -> str:
    if message.kind == "result":
        return f"**{message.name}: {message.status}{mark}**\n\n{Block('text', message.content)}"
    if message.kind != "message":
        return f"**{message.kind.replace('_', '-').capitalize()}{mark}**\n\n{message.content}"
    parts = [f"## {message.role.capitalize()}{mark}", message.content]
    parts += [str(Block("text", message.attached))] if message.attached else []
    parts += [f"Calls `{call.name}`:\n\n{Block('json', call.arguments)}" for call in message.calls]
    return "\n\n".join(filter(None, parts))


def as_json(entries: Sequence[Entry], undone: Collection[int] = ()) -> str:
    return json.dumps([_as_row(entry, entry.id in undone) for entry in entries], indent=1) + "\n"


def _as_row(entry: Entry, is_undone: bool) -> dict[str, Any]:
    when = datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds")
    row: dict[str, Any] = {"turn": entry.turn, "time": when, "kind": entry.message.kind}
    if is_undone:
        row["undone"] = True
    row |= entry.message.to_dict()
    row.pop("native", None)
    return row


def as_notebook(entries: Sequence[Entry]) -> str:
    """Python and shell blocks that ran become code cells, with their results. The rest is Markdown."""
    cells: list[dict[str, Any]] = []
    for entry in entries:
        message = entry.message
        has_run = message.kind == "result" and message.status not in _NOT_RUN
        if has_run and message.name in _CELL_MAGICS:
            if cells and cells[-1]["cell_type"] == "markdown":  # the reply, which ends with this block
                cells[-1]["source"] = cells[-1]["source"].removesuffix(message.action).rstrip()
            cell = _code_cell(message)
        else:
            cell = {"cell_type": "markdown", "source": _section(message)}
        cells.append(cell | {"id": f"entry-{entry.id}", "metadata": {}})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1)


def _code_cell(result: Message) -> dict[str, Any]:
    source = _CELL_MAGICS[result.name] + Block.parse(result.action).body.rstrip("\n")
    outputs = []
    if result.content != "(no output)":
        stream = "stdout" if result.status == "done" else "stderr"
        outputs.append({"output_type": "stream", "name": stream, "text": result.content + "\n"})
    return {"cell_type": "code", "source": source, "execution_count": None, "outputs": outputs}
