"""Reads a Jupyter notebook, cell by cell, with its outputs."""

import json
import re
from collections import Counter
from typing import Any

from generalagent.common.encoding import decode
from generalagent.common.text import clip, printable
from generalagent.documents.document import Document, unread
from generalagent.documents.html import html_to_markdown

_LONGEST_OUTPUT = 10_000
_MOST_GUESSES = 5
_INLINE_PICTURE = re.compile(r"data:image/[\w.+-]+;base64,[A-Za-z0-9+/=]+")


def read(data: bytes, encoding: str | None) -> Document:
    decoded = decode(data, encoding)
    left_out: Counter[str] = Counter()
    guesses: list[str] = []
    try:
        cells = _cells_of(json.loads(decoded.text))
        pieces = [(number, _cell(cell, left_out, guesses)) for number, cell in enumerate(cells, 1)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"it is damaged, or is not a notebook ({error}); `file read PATH raw` shows it") from error
    return Document("cell", pieces, notes=[*decoded.notes, *unread(left_out), *guesses[:_MOST_GUESSES]])


def _cells_of(notebook: Any) -> list[Any]:
    sheets = notebook.get("worksheets", [notebook])  # format 3 has them
    return [cell for sheet in sheets for cell in sheet["cells"]]


def _cell(cell: dict[str, Any], left_out: Counter[str], guesses: list[str]) -> str:
    source, pictures = _INLINE_PICTURE.subn("picture", _joined(cell.get("source", cell.get("input", ""))))
    left_out["picture"] += pictures + len(cell.get("attachments") or ())
    if cell["cell_type"] != "code":
        return source
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    outputs = [_output(output, left_out, guesses) for output in cell.get("outputs", ())]
    shown = [f"Output:\n{clip(printable(text).rstrip(), _LONGEST_OUTPUT)}" for text in outputs if text.strip()]
    return "\n".join([fence, source, fence, *shown])


def _output(output: dict[str, Any], left_out: Counter[str], guesses: list[str]) -> str:
    if "ename" in output:
        return "\n".join(output.get("traceback") or [f"{output['ename']}: {output['evalue']}"])
    forms = {kind: content for kind, content in output.get("data", {}).items() if content}
    plain = _joined(forms.pop("text/plain", output.get("text", "")))
    if "png" in output or "jpeg" in output or any(kind.startswith("image/") for kind in forms):
        left_out["picture"] += 1
        return f"[picture] {plain}"
    from_html = html_to_markdown(_joined(forms.get("text/html", "")), notes=guesses)
    rich = from_html or _joined(forms.get("text/markdown") or forms.get("text/latex") or "")
    if rich:
        return rich
    if "application/json" in forms:
        return json.dumps(forms["application/json"], ensure_ascii=False)
    if forms:
        left_out["interactive output"] += 1
    return plain


def _joined(text: str | list[str]) -> str:
    return "".join(text).replace("\r\n", "\n")
