"""Web search through Serper, and web pages as Markdown."""

import functools
import mimetypes
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from generalagent import documents
from generalagent.errors import ActionError
from generalagent.settings import Settings
from generalagent.tools.http import RefusedError, fetch
from generalagent.tools.tool import Tool

SERPER_URL = "https://google.serper.dev/search"
LONGEST_PAGE = 500_000


def google_search(query: str) -> str:
    """Search the web; gives titles, links and snippets."""
    return _search(Settings.load().serper_key, query)


def google_search_with(key: str) -> Tool:
    return Tool("google_search", google_search.__doc__ or "", execute=functools.partial(_search, key))


def _search(key: str | None, query: str) -> str:
    if not key:
        raise ActionError("SERPER_API_KEY is not set. Use wikipedia_search or scrape_web.")
    try:
        # No redirects, as the key would follow them.
        found = fetch(SERPER_URL, "POST", {"X-API-KEY": key}, json={"q": query}, allow_redirects=False).json()
    except RefusedError as error:
        if error.status in (400, 401, 403):
            raise ActionError(
                f"Serper refused: {error.body} The user must check SERPER_API_KEY and its credit."
            ) from None
        raise
    box, graph = found.get("answerBox") or {}, found.get("knowledgeGraph") or {}
    facts = [f"{name}: {value}" for name, value in (graph.get("attributes") or {}).items()]
    sections = [
        [box.get("answer") or box.get("snippet"), box.get("link")],
        [graph.get("title"), graph.get("description"), *facts],
        *([hit.get("title"), hit.get("link"), hit.get("snippet")] for hit in (found.get("organic") or ())[:10]),
    ]
    texts = ("\n".join(map(str, filter(None, section))) for section in sections)
    return "\n\n".join(filter(None, texts)) or f"Nothing was found for {query!r}. Try other words."


def scrape_web(url: str) -> str:
    """A web page or a PDF, as Markdown."""
    parts, size = [], 0
    try:
        document = fetch_document(url)
        for number, text in document.pieces:
            parts.append(f"[{document.unit} {number}]\n{text}\n" if document.unit in ("page", "slide") else text)
            if (size := size + len(text) + 1) > LONGEST_PAGE:
                return "\n".join(parts)[:LONGEST_PAGE] + f"\n[cut at {LONGEST_PAGE:,} characters]"
    except ValueError as error:
        raise ActionError(f"Cannot read {url}: {error}.") from error
    if page := "\n".join(parts).strip():
        return page
    raise ActionError(f"{url} has no readable text. It may need JavaScript; try another source.")


def fetch_document(url: str) -> documents.Document:
    page = fetch(url)
    kind = PurePosixPath(urlsplit(page.url).path).suffix.lower()
    if page.data.startswith(b"%PDF-"):
        kind = ".pdf"
    elif "html" in page.media_type:
        kind = ".html"
    elif page.media_type not in ("text/plain", "application/octet-stream"):
        kind = mimetypes.guess_extension(page.media_type) or kind
    return documents.from_bytes(page.data, kind, page.url, page.charset)
