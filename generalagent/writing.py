"""Writing helpers: a summary of a text of any length, and suggestions for improving one."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from generalagent import prompts
from generalagent.common.text import one_line, well_formed
from generalagent.errors import ContextOverflowError, ModelError
from generalagent.events.bus import Bus
from generalagent.llm import Model, Request, choose_model
from generalagent.llm.base import estimate_tokens
from generalagent.loop.reply import get_reply
from generalagent.messages import Message
from generalagent.settings import Settings

SuggestionType = Literal["grammar", "style", "clarity", "conciseness", "tone"]
TYPES: tuple[SuggestionType, ...] = get_args(SuggestionType)
_WORDS = {"short": 50, "medium": 150, "long": 400}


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
    chosen = choose_model(Settings.load(), model)
    room = await _room(chosen, text)
    while True:
        try:
            if len(parts := _parts(text, room)) == 1:
                return await _ask(chosen, prompts.render("summarize", words=words, part=False), text)
            system = prompts.render("summarize", words=min(max(words, 150), room // 8), part=True)
            shorter = "\n\n".join([await _ask(chosen, system, part) for part in parts])
        except ContextOverflowError:
            if (room := min(room, estimate_tokens(text)) // 2) < 100:
                raise
            continue
        if len(shorter) > 0.9 * len(text):
            raise ModelError(f"{chosen.name} does not make the text shorter. Try another model.")
        text = shorter


async def writing_suggestions(
    text: str, types: Iterable[str] | None = None, max_suggestions: int = 5, model: Model | str | None = None
) -> list[Suggestion]:
    """A suggestion whose original text is not really in `text` is dropped."""
    wanted = [types] if isinstance(types, str) else list(TYPES if types is None else types)
    if not wanted or set(wanted) - set(TYPES) or max_suggestions < 0:
        raise ValueError(f"types must be among {', '.join(TYPES)}, and max_suggestions must not be negative.")
    if not text.strip() or not max_suggestions:
        return []
    chosen = choose_model(Settings.load(), model)
    system = prompts.render("suggestions", types=wanted, most=max_suggestions)
    found: dict[str, Suggestion] = {}
    for part in _parts(text, await _room(chosen, text)):
        for item in await _ask_for_list(chosen, system, part):
            kind, original, better = (item.get(name) for name in ("type", "original", "suggestion"))
            if not (isinstance(original, str) and isinstance(better, str)):
                continue
            if kind in wanted and original.strip() and original in text and original != better:
                why = str(item.get("explanation") or "")
                found.setdefault(original, Suggestion(kind, original, better, why, _place(original, text)))
        if len(found) >= max_suggestions:
            break
    return list(found.values())[:max_suggestions]


def _place(original: str, text: str) -> int:
    whole_words = re.search(rf"(?<!\w){re.escape(original)}(?!\w)", text)
    return whole_words.start() if whole_words else text.index(original)


async def _room(model: Model, text: str) -> int:
    return max(await model.context_limit(estimate_tokens(text)) * 6 // 10 - 200, 100)


def _parts(text: str, room: int) -> list[str]:
    """Halves the text, between paragraphs or words where it can, until each part fits."""
    if estimate_tokens(text) <= room:
        return [text]
    half = len(text) // 2
    cut = (
        next((at for gap in ("\n\n", "\n", ". ", " ") if (at := text.find(gap, half, half * 3 // 2)) > 0), half - 1) + 1
    )
    return _parts(text[:cut], room) + _parts(text[cut:], room)


async def _ask(model: Model, system: str, text: str) -> str:
    reply = await get_reply(model, Request(system, [Message("user", well_formed(text))]), Bus())
    if reply.finish.reason == "length":
        raise ModelError("The reply stopped at the model's output limit. Raise GENERALAGENT_MAX_TOKENS.")
    return reply.text.strip()


async def _ask_for_list(model: Model, system: str, text: str) -> list[dict[str, Any]]:
    for again in (False, True):
        reply = await _ask(model, f"{system}\n{prompts.render('json_only')}" if again else system, text)
        for start in re.finditer(r"\[\s*[{\]]", reply):
            try:
                return [
                    item for item in json.JSONDecoder().raw_decode(reply, start.start())[0] if isinstance(item, dict)
                ]
            except ValueError:
                continue
    raise ModelError(f"{model.name} did not answer with a JSON list. It said: {one_line(reply, 200)}")
