"""One HTTP request, with a time limit, a size limit and errors that a model can act on."""

import json
import time
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urlsplit

from generalagent.common.text import one_line
from generalagent.errors import ActionError

TIME_LIMIT = 30
SIZE_LIMIT = 20_000_000
_ADVICE = {401: "It needs a login.", 403: "It refuses programs.", 404: "Check the address.", 429: "Try again later."}


class RefusedError(ActionError):
    def __init__(self, message: str, status: int, body: str) -> None:
        super().__init__(message)
        self.status, self.body = status, body


@dataclass(frozen=True)
class Fetched:
    url: str  # after redirects
    media_type: str
    charset: str | None
    data: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.data)
        except ValueError:
            raise ActionError(f"{urlsplit(self.url).hostname} did not answer with JSON. Try again later.") from None


def fetch(url: str, method: str = "GET", headers: dict[str, str] | None = None, **options: Any) -> Fetched:
    import requests
    import urllib3

    if not url.lower().startswith(("http://", "https://")):
        raise ActionError(f"{url!r} is not a web address. It must start with http:// or https://.")
    too_slow = ActionError(f"{url} did not finish answering within {TIME_LIMIT} s. Try another source.")
    too_large = ActionError(f"{url} is over {SIZE_LIMIT // 10**6} MB. Download it with the shell.")
    deadline, data = time.monotonic() + TIME_LIMIT, bytearray()
    headers = {"User-Agent": "generalagent/1 (a terminal agent, fetching for its user)", **(headers or {})}
    try:
        with requests.request(method, url, headers=headers, timeout=TIME_LIMIT, stream=True, **options) as response:
            while chunk := response.raw.read1(1 << 16, decode_content=True):
                data += chunk
                if len(data) > SIZE_LIMIT:
                    raise too_large
                if time.monotonic() > deadline:
                    raise too_slow
    except (requests.Timeout, urllib3.exceptions.ReadTimeoutError) as error:
        raise too_slow from error
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        root: BaseException = error
        while root.__context__:
            root = root.__context__
        raise ActionError(f"Cannot fetch {url}: {one_line(str(root), 200)}. Check the address.") from error
    if (status := response.status_code) >= 300:
        advice = _ADVICE.get(status, "Try again later, or try another source.")
        body = one_line(data[:2000].decode(errors="replace"), 200)
        raise RefusedError(f"{url} answered {status} {response.reason}. {advice}", status, body)
    header = Message()
    header["content-type"] = response.headers.get("content-type", "")
    return Fetched(response.url, header.get_content_type(), header.get_content_charset(), bytes(data))
