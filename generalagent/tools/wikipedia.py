"""Wikipedia search, through the wikipedia package."""

import warnings
from typing import Any

from generalagent.errors import ActionError
from generalagent.tools.confined import keeping_to_sandbox
from generalagent.tools.http import fetch

API_URL = "https://en.wikipedia.org/w/api.php"
_LONGEST = 8000


@keeping_to_sandbox
def wikipedia_search(query: str) -> str:
    """The best-matching English Wikipedia article."""
    import wikipedia

    # Its own request function uses plain http, has no time limit and ignores the status. The version is pinned.
    wikipedia.wikipedia._wiki_request = _request
    try:
        titles = wikipedia.search.fn(query, results=5)  # past its cache, which never expires
        for title in titles:
            page = _article(title)
            if page is not None:
                others = [other for other in titles if other != title]
                return _describe(page, others)
    except (wikipedia.exceptions.WikipediaException, KeyError) as error:
        raise ActionError(f"Wikipedia could not answer: {error}. Try again, or try other words.") from error
    return f"Wikipedia has no article for {query!r}. Try other words."


def _article(title: str) -> Any:
    """Fetch a page, or give None if it is missing or only lists a word's meanings."""
    import wikipedia

    try:
        with warnings.catch_warnings(action="ignore"):
            return wikipedia.page(title, auto_suggest=False)  # a suggestion would turn "Cat" into "car"
    except (wikipedia.DisambiguationError, wikipedia.PageError):
        return None


def _describe(page: Any, other_titles: list[str]) -> str:
    text = page.content
    if len(text) > _LONGEST:
        text = text[:_LONGEST] + "\n[cut; scrape_web on the link has the rest]"
    others = ", ".join(other_titles) or "none"
    return f"# {page.title}\n{page.url}\nOther results: {others}\n\n{text}"


def _request(parameters: dict[str, Any]) -> Any:
    return fetch(API_URL, params={"action": "query", "format": "json", **parameters}).json()
