"""Asks an endpoint which models it has, and the user which of them to use."""

import asyncio
import json
from collections.abc import Sequence

from generalagent.common.text import counted, one_line
from generalagent.terminal.page import Page
from generalagent.terminal.picker import ask, index_for

_PATIENCE = 8  # seconds
_LARGEST_LIST = 20_000_000  # bytes
_LONGEST_NAME = 300
_SCREENFUL = 15  # rows


async def models_at(url: str, key: str) -> list[str]:
    """The chat models of an OpenAI-compatible endpoint, or none if it gives no list. No redirect is followed."""
    import httpx

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    body = bytearray()
    try:
        async with (
            asyncio.timeout(_PATIENCE),
            httpx.AsyncClient(timeout=None) as client,
            client.stream("GET", f"{url.rstrip('/')}/models", headers=headers) as reply,
        ):
            reply.raise_for_status()
            async for chunk in reply.aiter_bytes():
                body += chunk
                if len(body) > _LARGEST_LIST:
                    return []
        return _names_in(json.loads(body))
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, RecursionError, ExceptionGroup):
        return []


def _names_in(answer: object) -> list[str]:
    rows = answer.get("data") if isinstance(answer, dict) else answer
    if not isinstance(rows, list):
        return []
    ids = [row.get("id") for row in rows if isinstance(row, dict)]
    return sorted({name for name in ids if isinstance(name, str) and "embed" not in name.lower()})


async def choose_among(page: Page, names: Sequence[str]) -> str:
    """Give one of `names`, or a name that the list lacks. Part of a name narrows the list, and the numbers stay."""
    names = [name for name in names if _is_plain(name)]
    if not names:
        page.line("It gives no list of models.", "dim")
        return await ask("The model's name: ")
    page.line(f"It has {counted(len(names), 'model')}:")
    rows = list(enumerate(names, 1))
    unseen = _show_some(page, rows)
    narrowed_by = ""
    while True:
        answer = await ask(_question(len(names), has_more=bool(unseen)))
        index = index_for(answer or "1", len(names)) if answer or len(names) == 1 else None
        if index is not None:
            return names[index]
        if not answer:
            unseen = _show_some(page, unseen or rows)
            continue
        matches = [(number, name) for number, name in rows if answer.lower() in name.lower()]
        is_unlisted = not matches and not answer.isdecimal()
        if answer in names or answer == narrowed_by or is_unlisted:
            return answer
        if matches:
            unseen = _show_some(page, matches)
            narrowed_by = answer
            page.line("Give a number, or the same again if that is the model's whole name.", "dim")


def _is_plain(name: str) -> bool:
    """It goes into the config file, where ${NAME} would stand for a variable."""
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and "${" not in name


def _question(count: int, has_more: bool) -> str:
    if count == 1:
        return "Enter to use it, or another model's name: "
    more = "Enter for more, a" if has_more else "A"
    return f"{more} number, or all or part of a model's name: "


def _show_some(page: Page, rows: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Show a screenful, and give the rest."""
    for number, name in rows[:_SCREENFUL]:
        page.line(f"{number:>3}  {one_line(name, page.width - 7)}")
    rest = rows[_SCREENFUL:]
    if rest:
        page.line(f"     and {len(rest):,} more", "dim")
    return rest
