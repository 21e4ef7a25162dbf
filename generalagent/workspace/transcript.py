"""A conversation as Markdown, as JSON or as a Jupyter notebook."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from generalagent.blocks.fences import Block
from generalagent.messages import Message
from generalagent.workspace.log import Entry

_NOT_RUN = ("declined", "skipped")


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
    rows = [
        {"turn": entry.turn, "time": datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds")}
        | {"kind": entry.message.kind}
        | ({"undone": True} if entry.id in undone else {})
        | {name: value for name, value in entry.message.to_dict().items() if name != "native"}
        for entry in entries
    ]
    return json.dumps(rows, indent=1) + "\n"


def as_notebook(entries: Sequence[Entry]) -> str:
    """Python and shell blocks that ran become code cells, with their results. The rest is Markdown."""
    cells: list[dict[str, Any]] = []
    for entry in entries:
        message = entry.message
        if message.name in ("python", "shell") and message.kind == "result" and message.status not in _NOT_RUN:
            if cells and cells[-1]["cell_type"] == "markdown":  # the reply, which ends with this block
                cells[-1]["source"] = cells[-1]["source"].removesuffix(message.action).rstrip()
            source = "%%bash\n" * (message.name == "shell") + Block.parse(message.action).body.rstrip("\n")
            output = {"output_type": "stream", "name": "stdout" if message.status == "done" else "stderr"}
            outputs = [] if message.content == "(no output)" else [output | {"text": message.content + "\n"}]
            cell: dict[str, Any] = {"cell_type": "code", "source": source, "execution_count": None, "outputs": outputs}
        else:
            cell = {"cell_type": "markdown", "source": _section(message)}
        cells.append(cell | {"id": f"entry-{entry.id}", "metadata": {}})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}, indent=1
    )
