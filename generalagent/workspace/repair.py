"""Makes a whole workspace of the rows that damage has left: gaps are marked, and the history is valid again."""

import json
from dataclasses import replace

from generalagent.common.text import counted
from generalagent.messages import Message, ToolCall
from generalagent.workspace import schema
from generalagent.workspace.tables import Row, Tables

_LOST = -1  # in place of a record that an entry may have had; as with a pruned one, undo stops there


def repair(tables: Tables) -> list[str]:
    """Mend tables of the present format. Gives a sentence for each kind of loss."""
    messages = _readable_messages(tables)
    if "entries" in tables.damaged_tables and not (messages or tables.meta.get("head")):
        raise ValueError("nothing is left of the conversation")
    losses = _mend_meta(tables)
    lost_entries = _fill_gaps(tables, messages)
    if lost_entries:
        losses.append(f"It lost {counted(len(lost_entries), 'message')}, and the log marks each gap.")
    if "records" in tables.damaged_tables:
        losses.append("If a snapshot is lost, undo stops where it would need it.")
    if _mend_present_state(tables, lost_entries):
        losses.append("Variables and shell state are the latest that could be read, which may not be the last saved.")
    return losses


def _readable_messages(tables: Tables) -> dict[int, Message]:
    messages = {}
    for number, row in list(tables.entries.items()):
        try:
            messages[number] = Message.from_json(row["message"])
        except (ValueError, TypeError):
            tables.damaged_entries[number] = tables.entries.pop(number)
    return messages


def _mend_meta(tables: Tables) -> list[str]:
    meta = tables.meta
    losses = []
    if tables.entries and not isinstance(meta.get("head", "lost"), int | None):
        meta["head"] = max(tables.entries)
        meta["redo"] = []
        losses.append("The conversation goes on from its newest message, even if that had been undone.")
    if not isinstance(meta.get("first"), int):
        meta["first"] = max((number for number, row in tables.entries.items() if not row["parent"]), default=None)
    if meta.get("root") not in tables.records:
        meta["root"] = _newest_record(tables, "root")
    if "step" not in meta and tables.entries:
        losses.append("If the agent was killed during its last action, that action's variables may be missing.")
    for key, value in schema.META.items():
        meta.setdefault(key, json.loads(value))
    return losses


def _fill_gaps(tables: Tables, messages: dict[int, Message]) -> list[int]:
    """Put stand-ins where entries are missing. Gives the ids of all that were lost."""
    named = _named_entries(tables)
    unanswered: dict[int | None, tuple[ToolCall, ...]] = {None: ()}  # after each entry
    lost = []
    previous = None
    for number in range(1, max(named, default=0) + 1):
        if number not in tables.entries:
            lost.append(number)
            if number not in named and not unanswered[previous]:
                continue  # one stand-in serves a run of lost entries
            tables.entries[number] = _stand_in(tables, number, previous)
        row = tables.entries[number]
        waiting = unanswered.get(row["parent"], ())
        stored = messages.get(number)
        message = _fitted(stored, waiting) if stored else _gap(number - (previous or 0), waiting)
        if message is not stored:
            row["message"] = message.to_json()
        still_waiting = tuple(call for call in waiting if call.id != message.call_id)
        is_result = message.kind == "result" or message.role == "tool"  # a reply's blocks run before its calls
        unanswered[number] = still_waiting if is_result else message.calls
        previous = number
    return lost


def _named_entries(tables: Tables) -> set[int]:
    """The entries that exist, or that something points at."""
    meta = tables.meta
    named = {meta["head"], meta["first"], *meta["redo"], meta["step"] and meta["step"]["entry"]}
    for number, row in tables.entries.items():
        named.update([number, row["parent"], row["turn"]])
    return {number for number in named if isinstance(number, int) and 0 < number <= tables.size}


def _stand_in(tables: Tables, number: int, previous: int | None) -> Row:
    """A row in the place of a lost one. It keeps whichever of the old links still make sense."""
    remains = tables.damaged_entries.get(number, {})
    parent = remains.get("parent")
    if parent not in tables.entries or parent >= number:
        parent = None if number == tables.meta["first"] else previous
    before = tables.entries[parent] if parent else {"turn": number, "time": 0.0, "state": None}
    begins_turn = remains.get("turn") == number or any(row["turn"] == number for row in tables.entries.values())
    state = remains.get("state", _LOST)
    changes = remains.get("changes", _LOST)
    return {
        "id": number,
        "parent": parent,
        "turn": number if begins_turn else before["turn"],
        "time": before["time"],
        "state": state if state == before["state"] or _is_record(tables, state, "state") else _LOST,
        "changes": changes if changes is None or _is_record(tables, changes, "changes") else _LOST,
        "keeps": None,
        "notes": "[]",
    }


def _gap(count: int, waiting: tuple[ToolCall, ...]) -> Message:
    if waiting:  # providers refuse a call without its result
        text = "This result was lost, because the workspace's database was damaged."
        return Message("tool", text, "result", name=waiting[0].name, status="failed", call_id=waiting[0].id)
    return Message(
        "user", f"Lost here, because the workspace's database was damaged: {counted(count, 'message')}.", "note"
    )


def _fitted(message: Message, waiting: tuple[ToolCall, ...]) -> Message:
    """A result whose call is lost becomes plain data, since providers would refuse it."""
    if message.role == "tool" and all(call.id != message.call_id for call in waiting):
        return replace(message, role="user", call_id="")
    return message


def _mend_present_state(tables: Tables, lost_entries: list[int]) -> bool:
    """If the head's state is gone, give it the nearest one that is left."""
    head = tables.entries.get(tables.meta["head"])
    if head is None or head["state"] is None or head["state"] in tables.records:
        return False
    newest = _newest_record(tables, "state")
    is_of_a_lost_entry = all(row["state"] != newest for row in tables.entries.values())  # and not of an undone one
    if head["id"] in lost_entries and is_of_a_lost_entry and not tables.meta["redo"]:
        head["state"] = newest
        return True
    row: Row | None = head
    while row and row["state"] not in tables.records:
        row = tables.entries.get(row["parent"])
    head["state"] = row["state"] if row else None
    return True


def _is_record(tables: Tables, record: object, kind: str) -> bool:
    return record in tables.records and tables.records[record]["kind"] == kind


def _newest_record(tables: Tables, kind: str) -> int | None:
    return max((number for number, row in tables.records.items() if row["kind"] == kind), default=None)
