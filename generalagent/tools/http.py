"""One HTTP request, with a time limit, a size limit and errors that a model can act on."""

import json
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from generalagent.common.text import one_line
from generalagent.errors import ActionError

TIME_LIMIT = 30
SIZE_LIMIT = 20_000_000
USER_AGENT = "generalagent/1 (a terminal agent, fetching for its user)"
_ADVICE = {401: "It needs a login.", 403: "It refuses programs.", 404: "Check the address.", 429: "Try again later."}


class RefusedError(ActionError):
    """The server answered with an error. `body` is the start of what it sent."""

    def __init__(self, message: str, status: int, body: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.body = body
        self.retry_after = retry_after  # the header, as it came


@dataclass(frozen=True)
class Fetched:
    """A successful answer."""

    url: str  # after redirects
    media_type: str
    charset: str | None
    data: bytes
    file_name: str | None  # which the server gives a download

    def json(self) -> Any:
        try:
            return json.loads(self.data)
        except ValueError:
            raise ActionError(f"{urlsplit(self.url).hostname} did not answer with JSON. Try again later.") from None


def fetch(url: str, method: str = "GET", headers: dict[str, str] | None = None, **options: Any) -> Fetched:
    """Make a request, or raise ActionError. `options` go to `requests`."""
    import requests
    import urllib3

    from generalagent.runtime.sandbox.network import current_network
    from generalagent.tools.bounded import BoundedSession
    from generalagent.tools.session import OpenSession

    if not url.lower().startswith(("http://", "https://")):
        raise ActionError(f"{url!r} is not a web address. It must start with http:// or https://.")
    deadline = time.monotonic() + TIME_LIMIT
    headers = {"User-Agent": USER_AGENT} | (headers or {})
    network = current_network.get()
    session = BoundedSession(network) if network else OpenSession()
    try:
        with (
            session,
            session.request(method, url, headers=headers, timeout=TIME_LIMIT, stream=True, **options) as response,
        ):
            if isinstance(session, BoundedSession):
                deadline += session.adapter.seconds_waited
            data = _read_within_limits(response, url, deadline)
    except (requests.Timeout, urllib3.exceptions.ReadTimeoutError) as error:
        raise _too_slow(url) from error
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        raise ActionError(f"Cannot fetch {url}: {_first_cause(error)}. Check the address.") from error
    if response.status_code >= 300:
        raise _refused(url, response, data)
    import email.message

    parser = email.message.Message()
    parser["content-type"] = response.headers.get("content-type", "")
    parser["content-disposition"] = response.headers.get("content-disposition", "")
    return Fetched(response.url, parser.get_content_type(), parser.get_content_charset(), data, parser.get_filename())


def _read_within_limits(response: Any, url: str, deadline: float) -> bytes:
    data = bytearray()
    while chunk := response.raw.read1(65_536, decode_content=True):
        data += chunk
        if len(data) > SIZE_LIMIT:
            raise ActionError(f"{url} is over {SIZE_LIMIT // 10**6} MB. Download it with the shell.")
        if time.monotonic() > deadline:
            raise _too_slow(url)
    return bytes(data)


def _too_slow(url: str) -> ActionError:
    return ActionError(f"{url} did not finish answering within {TIME_LIMIT} s. Try another source.")


def _refused(url: str, response: Any, data: bytes) -> RefusedError:
    status = response.status_code
    advice = _ADVICE.get(status, "Try again later, or try another source.")
    body = one_line(data[:2000].decode(errors="replace"), 200)
    retry_after = response.headers.get("retry-after", "")
    return RefusedError(f"{url} answered {status} {response.reason}. {advice}", status, body, retry_after)


def _first_cause(error: BaseException) -> str:
    """Describe the error that began a chain, which says it most plainly."""
    while error.__context__:
        error = error.__context__
    return one_line(str(error), 200)
