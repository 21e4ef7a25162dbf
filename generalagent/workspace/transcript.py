"""A conversation as Markdown, as JSON or as a Jupyter notebook."""

import base64
import json
import math
import re
from collections.abc import Collection, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from generalagent.blocks.fences import Block
from generalagent.common.masking import Secrets
from generalagent.messages import Image, Message
from generalagent.workspace.cleaning import cleaned_entry
from generalagent.workspace.database import Database
from generalagent.workspace.log import Entry, Log

Cell = dict[str, Any]
_NOT_RUN = ("declined", "skipped")
_CELL_MAGICS = {"python": "", "shell": "%%bash\n"}


def of_workspace(directory: Path, in_json: bool, with_undone: bool, secrets: Secrets) -> str:
    """This takes no lock and writes nothing, so it works on a workspace that is in use."""
    with closing(Database(directory, read_only=True)) as database:
        entries = Log(database).all_with_notes()
        undone = Log(database).abandoned() if with_undone else []
    entries = sorted([*entries, *undone], key=lambda entry: entry.id or math.inf)  # the notes that wait have no id
    entries = [cleaned_entry(entry, secrets) for entry in entries]
    render = as_json if in_json else as_markdown
    return render(entries, {entry.id for entry in undone})


def as_markdown(entries: Sequence[Entry], undone: Collection[int] = ()) -> str:
    sections = [_section(entry.message, " (undone)" if entry.id in undone else "") for entry in entries]
    return "\n\n".join(sections) + "\n" if entries else ""


def _section(message: Message, mark: str = "") -> str:
    if message.delegated:
        mark = f" (sub-agent){mark}"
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
    row.pop("surroundings", None)
    return row


def as_notebook(entries: Sequence[Entry]) -> str:
    """Python and shell blocks that ran become code cells, with their results and figures. The rest is Markdown."""
    cells: list[Cell] = []
    unplaced = ""  # the part of the latest reply that lies after the actions seen so far
    for entry in entries:
        message = entry.message
        is_reply = message.role == "assistant" and not message.images
        if message.kind == "result":
            before, block, unplaced = _round_action(unplaced, message)
            if _is_code_that_ran(message):
                cells += [*_prose_cells(before), _code_cell(message)]
            else:
                cells += [*_prose_cells(before + block), *_prose_cells(_section(message), message.images)]
            continue
        cells += _prose_cells(unplaced)
        unplaced = _section(message) if is_reply else ""
        if not is_reply:
            cells += _prose_cells(_section(message), message.images)
    cells += _prose_cells(unplaced)
    cells = [cell | {"id": f"cell-{number}", "metadata": {}} for number, cell in enumerate(cells, 1)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1)


def _round_action(reply: str, result: Message) -> tuple[str, str, str]:
    """Split a reply round a result's block, as `str.partition` would. For one that was edited, take the next block."""
    if result.action and result.action in reply:
        return reply.partition(result.action)
    found = re.search(r"(?ms)^(`{3,})[^`\n]*\n.*?^\1$", reply)
    return reply.partition(found.group()) if found and not result.call_id else (reply, "", "")


def _is_code_that_ran(result: Message) -> bool:
    is_code = result.name in _CELL_MAGICS and not result.call_id
    return is_code and result.status not in _NOT_RUN and bool(Block.parse(result.action).body.strip())


def _prose_cells(text: str, images: Sequence[Image] = ()) -> list[Cell]:
    """One cell, or none if there is nothing but a heading to put in it."""
    source = text.strip()
    if source in ("", "## Assistant", "## User") and not images:
        return []
    cell: Cell = {"cell_type": "markdown", "source": source}
    for number, image in enumerate(images, 1):
        cell["source"] += f"\n\n![picture {number}](attachment:picture-{number})"
        cell.setdefault("attachments", {})[f"picture-{number}"] = _bundle(image)
    return [cell]


def _code_cell(result: Message) -> Cell:
    source = _CELL_MAGICS[result.name] + Block.parse(result.action).body.rstrip("\n")
    outputs: list[dict[str, Any]] = []
    if result.content != "(no output)":
        stream = "stdout" if result.status == "done" else "stderr"
        outputs.append({"output_type": "stream", "name": stream, "text": result.content + "\n"})
    outputs += [{"output_type": "display_data", "data": _bundle(image), "metadata": {}} for image in result.images]
    return {"cell_type": "code", "source": source, "execution_count": None, "outputs": outputs}


def _bundle(image: Image) -> dict[str, str]:
    return {image.media_type: base64.b64encode(image.data).decode()}
