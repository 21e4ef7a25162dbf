"""A conversation as Markdown or as JSON."""

import json
from collections.abc import Sequence
from datetime import datetime

from generalagent.fences import Block
from generalagent.messages import Message
from generalagent.workspace.log import Entry


def as_markdown(entries: Sequence[Entry]) -> str:
    return "\n\n".join(_section(entry.message) for entry in entries) + "\n" if entries else ""


def _section(message: Message) -> str:
    if message.kind == "result":
        return f"**{message.name}: {message.status}**\n\n{Block('text', message.content)}"
    if message.kind != "message":
        return f"**{message.kind.replace('_', '-').capitalize()}**\n\n{message.content}"
    parts = [f"## {message.role.capitalize()}", message.content]
    parts += [str(Block("text", message.attached))] if message.attached else []
    parts += [f"Calls `{call.name}`:\n\n{Block('json', call.arguments)}" for call in message.calls]
    return "\n\n".join(filter(None, parts))


def as_json(entries: Sequence[Entry]) -> str:
    rows = [
        {"turn": entry.turn, "time": datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds")}
        | {"kind": entry.message.kind}
        | {name: value for name, value in entry.message.to_dict().items() if name != "native"}
        for entry in entries
    ]
    return json.dumps(rows, indent=1) + "\n"
