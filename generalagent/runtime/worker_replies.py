"""Checks the shape of what the Python worker says. A block can change the worker, so it may say anything."""

from typing import Any

from generalagent.runtime.pipes import NonsenseError

_DEEPEST_MANIFEST = 20  # levels of lists and dicts
_MOST_NOTES = 100
_LONGEST_NOTE = 4000
_HIGHEST_PID = 2**31 - 1


def check_greeting(greeting: dict[str, Any]) -> None:
    pid = greeting.get("pid")
    _require(isinstance(greeting.get("python"), str))
    _require(type(pid) is int and 0 < pid <= _HIGHEST_PID)  # any other would name a group of processes


def checked_reply(reply: dict[str, Any], operation: str) -> dict[str, Any]:
    _require(isinstance(reply.get("error", ""), str))
    _require(_is_list_of_texts(reply.get("figures", [])))
    _require(_is_list_of_texts(reply.get("notes", [])))
    _require(isinstance(reply.get("cwd", ""), str))
    if "manifest" in reply:
        _check_manifest(reply["manifest"])
    elif operation == "save":
        _require("error" in reply)
    return {**reply, "notes": [note[:_LONGEST_NOTE] for note in reply.get("notes", [])[:_MOST_NOTES]]}


def _check_manifest(manifest: Any) -> None:
    """Only the parts that the agent reads. The rest goes back to a worker as it came."""
    _require(isinstance(manifest, dict) and "root" not in manifest)
    variables = manifest.get("variables")
    lost = manifest.get("lost")
    _require(isinstance(variables, dict) and isinstance(lost, dict))
    _require(all(isinstance(entry, dict) and isinstance(entry.get("type"), str) for entry in variables.values()))
    _require(_is_list_of_texts(list(lost.values())))
    level = [manifest]
    for _ in range(_DEEPEST_MANIFEST):
        contents = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in contents for item in items if isinstance(item, (dict, list))]
    _require(not level)


def _is_list_of_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _require(condition: bool) -> None:
    if not condition:
        raise NonsenseError
