"""Records where a reply's reasoning stood among its text and calls, so that it can go back in the same order.

A layout holds no text and no arguments. Those always come from the message, which may have been cut or masked.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from generalagent.messages import Message, ToolCall

Slot = dict[str, Any]


class Piece(NamedTuple):
    """A part of a reply. `fields` are the provider's own, and are all that there is of reasoning."""

    value: str | ToolCall | None
    fields: dict[str, Any]


def reasoning_slot(fields: dict[str, Any]) -> Slot:
    return {"kind": "reasoning", "fields": fields}


def text_slot(text: str, fields: dict[str, Any]) -> Slot:
    return {"kind": "text", "length": len(text), "digest": _digest(text), "fields": fields}


def call_slot(call_id: str, fields: dict[str, Any]) -> Slot:
    return {"kind": "call", "id": call_id, "fields": fields}


def pieces(message: Message, layout: Sequence[Slot]) -> list[Piece]:
    """Follow the layout as far as the message still agrees with it, and then add the rest of the message."""
    text = message.text
    calls = list(message.calls)
    last_text_slot = next((slot for slot in reversed(layout) if slot["kind"] == "text"), None)
    found = []
    for slot in layout:
        if slot["kind"] == "reasoning":
            found.append(Piece(None, slot["fields"]))
        elif slot["kind"] == "call":
            if not calls or calls[0].id != slot["id"]:
                break
            found.append(Piece(calls.pop(0), slot["fields"]))
        else:
            expected = text if slot is last_text_slot else text[: slot["length"]]
            is_unchanged = _digest(expected) == slot["digest"]
            taken = expected if is_unchanged else text
            found.append(Piece(taken, slot["fields"]))
            text = text[len(taken) :]
            if not is_unchanged:
                break
    found.append(Piece(text, {}))
    found += [Piece(call, {}) for call in calls]
    return _without_loose_ends(found)


def _without_loose_ends(found: list[Piece]) -> list[Piece]:
    """Providers refuse blank text, and reasoning that leads to nothing."""
    kept = [piece for piece in found if not isinstance(piece.value, str) or piece.value.strip()]
    while kept and kept[-1].value is None:
        kept.pop()
    return kept


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
