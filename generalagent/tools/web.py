"""Web search through Serper, and web pages as Markdown."""

import mimetypes
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from generalagent.errors import ActionError
from generalagent.settings import Settings
from generalagent.tools.confined import keeping_to_sandbox, off_the_loop
from generalagent.tools.http import Fetched, RefusedError, fetch
from generalagent.tools.tool import Tool

if TYPE_CHECKING:
    from generalagent.documents import Document

SERPER_URL = "https://google.serper.dev/search"
LONGEST_PAGE = 500_000
_MOST_HITS = 10
_VAGUE_TYPES = ("text/plain", "application/octet-stream", "application/zip", "application/json")
_SUFFIXES = {  # which `mimetypes` knows only on some systems
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/x-ipynb+json": ".ipynb",
}


@keeping_to_sandbox
def google_search(query: str) -> str:
    """Search the web; gives titles, links and snippets."""
    return _search(Settings.load().serper_key, query)


def google_search_with(key: str) -> Tool:
    """Give `google_search` as a tool that uses this key, and does not read the settings."""

    def search(query: str) -> str:
        return _search(key, query)

    return Tool("google_search", google_search.__doc__ or "", execute=off_the_loop(search), keeps_to_sandbox=True)


def _search(key: str | None, query: str) -> str:
    if not key:
        raise ActionError("SERPER_API_KEY is not set. Use wikipedia_search or scrape_web.")
    found = _ask_serper(key, query)
    sections = [_answer_box(found), _knowledge_graph(found), *_hits(found)]
    text = "\n\n".join(section for section in sections if section)
    return text or f"Nothing was found for {query!r}. Try other words."


def _ask_serper(key: str, query: str) -> Any:
    try:
        # No redirects, as the key would follow them.
        answer = fetch(SERPER_URL, "POST", {"X-API-KEY": key}, json={"q": query}, allow_redirects=False)
    except RefusedError as error:
        if error.status in (400, 401, 403):
            raise ActionError(
                f"Serper refused: {error.body} The user must check SERPER_API_KEY and its credit."
            ) from None
        raise
    return answer.json()


def _answer_box(found: dict[str, Any]) -> str:
    box = found.get("answerBox") or {}
    return _lines(box.get("answer") or box.get("snippet"), box.get("link"))


def _knowledge_graph(found: dict[str, Any]) -> str:
    graph = found.get("knowledgeGraph") or {}
    attributes = graph.get("attributes") or {}
    facts = [f"{name}: {value}" for name, value in attributes.items()]
    return _lines(graph.get("title"), graph.get("description"), *facts)


def _hits(found: dict[str, Any]) -> list[str]:
    hits = found.get("organic") or []
    return [_lines(hit.get("title"), hit.get("link"), hit.get("snippet")) for hit in hits[:_MOST_HITS]]


def _lines(*values: object) -> str:
    """Put each value that is not empty on a line."""
    return "\n".join(str(value) for value in values if value)


@keeping_to_sandbox
def scrape_web(url: str, encoding: str | None = None) -> str:
    """A web page, PDF or Office file, as Markdown."""
    try:
        page = _as_markdown(fetch_document(url, encoding))
    except ValueError as error:
        raise ActionError(f"Cannot read {url}: {error}.") from error
    if not page:
        raise ActionError(f"{url} has no readable text. It may need JavaScript; try another source.")
    return page


def _as_markdown(document: "Document") -> str:
    """Join a document's pieces, under its notes. No more of them are read than fit the limit."""
    parts = []
    size = 0
    for text in document.labelled():
        parts.append(text)
        size += len(text) + 1
        if size > LONGEST_PAGE:
            break
    page = "\n".join(parts).strip()
    if size > LONGEST_PAGE:
        page = f"{page[:LONGEST_PAGE]}\n[cut at {LONGEST_PAGE:,} characters]"
    return "\n".join([*(f"[{note}]" for note in document.notes), page])


def fetch_document(url: str, encoding: str | None = None) -> "Document":
    from generalagent.documents import from_bytes

    page = fetch(url)
    return from_bytes(page.data, _suffix_for(page), page.url, page.charset, encoding)


def _suffix_for(page: Fetched) -> str:
    """Tell the format by the media type, else by the download's name or the address."""
    if "html" in page.media_type:
        return ".html"
    in_name = PurePosixPath(page.file_name or urlsplit(page.url).path).suffix.lower()
    if page.media_type in _VAGUE_TYPES or in_name == ".csv":  # some servers give a CSV the type of Excel
        return in_name
    return _SUFFIXES.get(page.media_type) or mimetypes.guess_extension(page.media_type) or in_name
