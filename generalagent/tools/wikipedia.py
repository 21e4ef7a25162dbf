"""Wikipedia search, through the wikipedia package."""

import math
import string
import time
import warnings
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote

from generalagent.errors import ActionError
from generalagent.settings import Settings
from generalagent.tools.confined import keeping_to_sandbox, off_the_loop
from generalagent.tools.http import USER_AGENT, RefusedError, fetch
from generalagent.tools.tool import Tool

API_URL = "https://en.wikipedia.org/w/api.php"
_LONGEST = 8000
_LONGEST_WAIT = 60  # seconds
_MOST_RETRIES = 2
_contact: ContextVar[str | None] = ContextVar("contact")  # the package has no way to pass it to `_request`
_quiet_until: dict[str, float] = {}  # by address, on the monotonic clock; a wait outlasts the search that met it


@keeping_to_sandbox
def wikipedia_search(query: str) -> str:
    """The best-matching English Wikipedia article."""
    return _search(query, Settings.load().contact)


def wikipedia_search_with(contact: str | None) -> Tool:
    """Give `wikipedia_search` as a tool that sends these contact details, and does not read the settings."""

    def search(query: str) -> str:
        return _search(query, contact)

    return Tool("wikipedia_search", wikipedia_search.__doc__ or "", execute=off_the_loop(search), keeps_to_sandbox=True)


def _search(query: str, contact: str | None) -> str:
    import wikipedia

    _contact.set(contact)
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
    query = {"action": "query", "format": "json", **parameters}
    retries_left = _MOST_RETRIES
    while True:
        _wait_as_asked()
        try:
            return fetch(API_URL, headers={"User-Agent": _user_agent()}, params=query).json()
        except RefusedError as error:
            seconds = _seconds_in(error.retry_after)
            if seconds is not None:
                _quiet_until[API_URL] = time.monotonic() + seconds
            if seconds is None or not retries_left:
                raise ActionError(f"{error}{_advice() if error.status in (403, 429) else ''}") from error
        retries_left -= 1


def _wait_as_asked() -> None:
    seconds = _quiet_until.get(API_URL, -math.inf) - time.monotonic()
    if seconds > _LONGEST_WAIT:
        raise ActionError(f"Wikipedia asks for a wait of {math.ceil(seconds)} s. Use another source.{_advice()}")
    if seconds > 0:
        time.sleep(seconds)


def _seconds_in(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        return Retry().parse_retry_after(retry_after)
    except (InvalidHeader, ValueError, OverflowError):
        return None


def _user_agent() -> str:
    contact = _contact.get()
    if not contact:
        return USER_AGENT
    product, _, _ = USER_AGENT.partition(" ")
    return f"{product} ({quote(contact, safe=string.punctuation + ' ')})"


def _advice() -> str:
    return (
        "" if _contact.get() else " It allows more requests once GENERALAGENT_CONTACT holds an email address or a URL."
    )
