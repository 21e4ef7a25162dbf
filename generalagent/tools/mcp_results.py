"""Turns the result of an MCP tool into text for the model, and names whatever cannot be passed on."""

import base64
import json
from typing import Any

from generalagent.tools import pictures


def result_text(result: Any) -> str:
    texts = [_part_text(part) for part in result.content]
    structured = result.structured_content
    if structured is not None and not _is_repeated(structured, texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(filter(None, texts))


def _is_repeated(structured: Any, texts: list[str]) -> bool:
    """Most servers send the same value as text too. Python's wrap one that is no object as `result`."""
    is_wrapped = isinstance(structured, dict) and list(structured) == ["result"]
    inner = structured["result"] if is_wrapped else structured
    values = [_parsed(text) for text in texts]
    return structured in values or inner in [*texts, *values] or (bool(texts) and inner in (texts, values))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _part_text(part: Any) -> str:
    if part.type == "resource_link":
        about = [part.title or part.name, part.mime_type, part.description]
        return f"[Link to {part.uri}: {', '.join(filter(None, about))}]"
    if part.type == "resource":
        return f"[{part.resource.uri}]\n{_content_text(part.resource)}"
    return _content_text(part)


def _content_text(holder: Any) -> str:
    if hasattr(holder, "text"):
        return str(holder.text)
    media_type = getattr(holder, "mime_type", None) or "data of an unknown type"
    try:
        data = base64.b64decode(getattr(holder, "data", None) or getattr(holder, "blob", ""))
    except ValueError:
        kind = "A picture" if media_type.startswith("image/") else "A part"
        return f"[{kind} was left out: it is not valid base64.]"
    if media_type.startswith("image/"):
        return pictures.shown(data)
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = ""
    is_text = bool(text) and "\0" not in text and not media_type.startswith(("audio/", "application/pdf"))
    return text if is_text else f"[{len(data):,} bytes of {media_type} were left out.]"
