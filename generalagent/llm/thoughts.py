"""Collects the reasoning that comes in extra fields of a chat message, to send it back in the same fields."""

from collections.abc import Iterator
from typing import Any

from generalagent.llm.base import NativeSoFar

_PARTS_THAT_GROW = {"reasoning.text": "text", "reasoning.summary": "summary"}


class Thoughts:
    """The reasoning of one reply, from `model` through `api`."""

    def __init__(self, api: str, model: str) -> None:
        self._sender = {api: model}
        self._texts: dict[str, list[str]] = {}
        self._details: list[list[dict[str, Any]]] = []  # the fragments of each
        self._whole_fields: dict[str, Any] = {}
        self._on_calls: dict[str, dict[str, Any]] = {}
        self._has_news = False

    def add_text(self, field: str, text: str) -> None:
        self._texts.setdefault(field, []).append(text)
        self._has_news = True

    def set_field(self, field: str, value: object) -> None:
        self._whole_fields[field] = value

    def add_detail(self, fragment: dict[str, Any]) -> None:
        """Take a piece of OpenRouter's `reasoning_details`."""
        if self._details and _continues(self._details[-1][-1], fragment):
            self._details[-1].append(fragment)
        else:
            self._details.append([fragment])
        self._has_news = True

    def add_to_call(self, call_id: str, fields: dict[str, Any]) -> None:
        self._on_calls[call_id] = fields

    def news(self) -> Iterator[NativeSoFar]:
        """Give the reasoning so far, if there is more than last time."""
        native = self.native() if self._has_news else None
        self._has_news = False
        if native:
            yield NativeSoFar(native)

    def native(self) -> dict[str, Any] | None:
        fields: dict[str, Any] = {field: "".join(texts) for field, texts in self._texts.items()}
        fields |= self._whole_fields
        if self._details:
            fields["reasoning_details"] = [_whole(fragments) for fragments in self._details]
        if not fields and not self._on_calls:
            return None
        return {**self._sender, "fields": fields, "calls": dict(self._on_calls)}


def _continues(last: dict[str, Any], fragment: dict[str, Any]) -> bool:
    is_same_part = all(last.get(name) == fragment.get(name) for name in ("type", "index"))
    return is_same_part and fragment.get("type") in _PARTS_THAT_GROW and not last.get("signature")


def _whole(fragments: list[dict[str, Any]]) -> dict[str, Any]:
    detail = dict(fragments[0])
    for fragment in fragments[1:]:
        detail |= {name: value for name, value in fragment.items() if value}
    field = _PARTS_THAT_GROW.get(detail.get("type", ""))
    if field:
        detail[field] = "".join(fragment.get(field) or "" for fragment in fragments)
    return detail
