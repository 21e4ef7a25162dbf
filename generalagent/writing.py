"""Writing helpers: a summary of a text of any length, and suggestions for improving one."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from generalagent import prompts
from generalagent.common.masking.masks import MASK, masks_in
from generalagent.common.text import one_line, well_formed
from generalagent.errors import ContextOverflowError, ModelError
from generalagent.events.bus import Bus
from generalagent.llm import Model, Request
from generalagent.llm.choice import ModelChoice
from generalagent.llm.tokens import estimate_tokens
from generalagent.loop.reply import get_reply
from generalagent.messages import Message
from generalagent.settings import Settings

SuggestionType = Literal["grammar", "style", "clarity", "conciseness", "tone"]
TYPES: tuple[SuggestionType, ...] = get_args(SuggestionType)
_WORDS = {"short": 50, "medium": 150, "long": 400}
_LEAST_ROOM = 100  # tokens
_LIST_START = re.compile(r"\[\s*[{\]]")


@dataclass(frozen=True)
class Suggestion:
    """`original` occurs in the text at `start`."""

    type: SuggestionType
    original: str
    suggestion: str
    explanation: str
    start: int


async def summarize(text: str, length: int | str = "medium", model: Model | str | None = None) -> str:
    """`length` is a number of words, or "short", "medium" or "long". A long text is summarised part by part."""
    words = _WORDS.get(length, 0) if isinstance(length, str) else length
    if words < 1:
        raise ValueError(f"length must be a number of words or one of {', '.join(_WORDS)}, not {length!r}.")
    if not text.strip():
        return ""
    chosen, text = _model_and_masked(model, text)
    room = await _room(chosen, text)
    while True:
        try:
            parts = _parts(text, room)
            if len(parts) == 1:
                return await _ask(chosen, prompts.render("summarize", words=words, part=False), text)
            shorter = await _summarize_parts(chosen, parts, words, room)
        except ContextOverflowError:
            room = min(room, estimate_tokens(text)) // 2
            if room < _LEAST_ROOM:
                raise
            continue
        if len(shorter) > 0.9 * len(text):
            raise ModelError(f"{chosen.name} does not make the text shorter. Try another model.")
        text = shorter


def _model_and_masked(model: Model | str | None, text: str) -> tuple[Model, str]:
    """The text is masked whole, since a secret could lie across two of its parts."""
    choice = ModelChoice(Settings.load(), model)
    chosen = choice.model
    choice.secrets.watch(Path())
    return chosen, choice.secrets.mask(text)


async def _summarize_parts(model: Model, parts: list[str], words: int, room: int) -> str:
    words = max(words, _WORDS["medium"])  # however short the final summary, it needs something to draw on
    system = prompts.render("summarize", words=min(words, room // 8), part=True)
    summaries = [await _ask(model, system, part) for part in parts]
    return "\n\n".join(summaries)


async def writing_suggestions(
    text: str, types: Iterable[str] | None = None, max_suggestions: int = 5, model: Model | str | None = None
) -> list[Suggestion]:
    """Suggest improvements. A suggestion whose original text is not really in `text` is dropped."""
    if types is None:
        types = TYPES
    wanted = [types] if isinstance(types, str) else list(types)
    are_known = bool(wanted) and set(wanted) <= set(TYPES)
    if not are_known or max_suggestions < 0:
        raise ValueError(f"types must be among {', '.join(TYPES)}, and max_suggestions must not be negative.")
    if not text.strip() or not max_suggestions:
        return []
    chosen, masked = _model_and_masked(model, text)
    system = prompts.render("suggestions", types=wanted, most=max_suggestions)
    found: dict[str, Suggestion] = {}
    for part in _parts(masked, await _room(chosen, masked)):
        for item in await _ask_for_list(chosen, system, part):
            suggestion = _suggestion(item, text, wanted)
            if suggestion:
                found.setdefault(suggestion.original, suggestion)
        if len(found) >= max_suggestions:
            break
    return list(found.values())[:max_suggestions]


def _suggestion(item: dict[str, Any], text: str, wanted: list[str]) -> Suggestion | None:
    """One item of the model's list, if it is well formed and would change something in `text`."""
    original = item.get("original")
    better = item.get("suggestion")
    if not isinstance(original, str) or not isinstance(better, str):
        return None
    is_in_text = bool(original.strip()) and original in text
    has_mask = MASK in better or bool(masks_in(better))
    if item.get("type") not in wanted or not is_in_text or original == better or has_mask:
        return None
    explanation = str(item.get("explanation") or "")
    return Suggestion(item["type"], original, better, explanation, _place(original, text))


def _place(original: str, text: str) -> int:
    """Where `original` starts: as whole words if it occurs so, and otherwise anywhere."""
    whole_words = re.search(rf"(?<!\w){re.escape(original)}(?!\w)", text)
    return whole_words.start() if whole_words else text.index(original)


async def _room(model: Model, text: str) -> int:
    """How many tokens of text one request can hold, besides its prompt and its reply."""
    limit = await model.context_limit(estimate_tokens(text))
    return max(limit * 6 // 10 - 200, _LEAST_ROOM)


def _parts(text: str, room: int) -> list[str]:
    """Halve the text until each part fits."""
    if estimate_tokens(text) <= room:
        return [text]
    cut = _middle(text)
    return _parts(text[:cut], room) + _parts(text[cut:], room)


def _middle(text: str) -> int:
    """A place near the middle of a text, between paragraphs, lines, sentences or words where there is one."""
    half = len(text) // 2
    for gap in ("\n\n", "\n", ". ", " "):
        place = text.find(gap, half, half * 3 // 2)
        if place > 0:
            return place + 1
    return half


async def _ask(model: Model, system: str, text: str) -> str:
    reply = await get_reply(model, Request(system, [Message("user", well_formed(text))]), Bus())
    if reply.finish.reason == "length":
        raise ModelError("The reply stopped at the model's output limit. Raise GENERALAGENT_MAX_TOKENS.")
    return reply.text.strip()


async def _ask_for_list(model: Model, system: str, text: str) -> list[dict[str, Any]]:
    """Ask for a JSON list of objects, and once more, more strictly, if the reply has none."""
    reply = await _ask(model, system, text)
    items = _first_list(reply)
    if items is None:
        reply = await _ask(model, f"{system}\n{prompts.plain('json_only')}", text)
        items = _first_list(reply)
    if items is None:
        raise ModelError(f"{model.name} did not answer with a JSON list. It said: {one_line(reply, 200)}")
    return [item for item in items if isinstance(item, dict)]


def _first_list(reply: str) -> list[Any] | None:
    for found in _LIST_START.finditer(reply):
        try:
            items, _ = json.JSONDecoder().raw_decode(reply, found.start())
        except ValueError:
            continue
        return list(items)
    return None
