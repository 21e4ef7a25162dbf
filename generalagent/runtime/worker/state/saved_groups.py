"""What is known about each pickle of a saved state, and how a manifest lists them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class SavedGroup:
    key: str
    stored: dict[str, Any]  # where its pickle is
    types: dict[str, str]  # of the roots that are in the pickle, by name
    members: list[str]  # with those that could not be saved
    losses: dict[str, dict[str, str]] = field(default_factory=dict)  # by root, each place that is not kept, and why
    packages: set[str] = field(default_factory=set)  # whose code its values can run
    is_held: bool = False  # a library holds part of it
    is_loaded: bool = True
    failure: str = ""  # why it did not load


def listed_in(manifest: dict[str, Any]) -> dict[str, SavedGroup]:
    """By the name of each root. None of them is loaded yet."""
    by_key = {key: SavedGroup(key, stored, {}, [], is_loaded=False) for key, stored in manifest["groups"].items()}
    by_name = {}
    for name, entry in {**manifest["variables"], **manifest.get("others", {})}.items():
        group = by_name[name] = by_key[entry["group"]]
        group.types[name] = entry["type"]
        group.members.append(name)
    return by_name
