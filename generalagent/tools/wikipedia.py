"""Wikipedia search, through the wikipedia package."""

import warnings
from typing import Any

from generalagent.errors import ActionError
from generalagent.tools.http import fetch

API_URL = "https://en.wikipedia.org/w/api.php"
_LONGEST = 8000


def wikipedia_search(query: str) -> str:
    """The best-matching English Wikipedia article."""
    import wikipedia

    # Its own request function uses plain http, has no time limit and ignores the status. The version is pinned.
    wikipedia.wikipedia._wiki_request = _request
    try:
        titles = wikipedia.search.fn(query, results=5)  # past its cache, which never expires
        for title in titles:
            try:
                with warnings.catch_warnings(action="ignore"):
                    page = wikipedia.page(title, auto_suggest=False)  # a suggestion would turn "Cat" into "car"
            except (wikipedia.DisambiguationError, wikipedia.PageError):
                continue
            text = page.content
            rest = "\n[cut; scrape_web on the link has the rest]" if len(text) > _LONGEST else ""
            others = ", ".join(other for other in titles if other != title) or "none"
            return f"# {page.title}\n{page.url}\nOther results: {others}\n\n{text[:_LONGEST]}{rest}"
    except (wikipedia.exceptions.WikipediaException, KeyError) as error:
        raise ActionError(f"Wikipedia could not answer: {error}. Try again, or try other words.") from error
    return f"Wikipedia has no article for {query!r}. Try other words."


def _request(parameters: dict[str, Any]) -> Any:
    return fetch(API_URL, params={"action": "query", "format": "json", **parameters}).json()
