"""The base of every provider that is reached through an SDK, with one client for each event loop."""

import asyncio
import json
import logging
from abc import abstractmethod
from collections.abc import AsyncGenerator, Iterator
from contextlib import AbstractContextManager, aclosing, contextmanager
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

from generalagent.common import network
from generalagent.common.masking import Secrets
from generalagent.errors import SettingsError
from generalagent.llm import ollama_server
from generalagent.llm.base import Chunk, Model, Request, in_thread
from generalagent.llm.explaining import Explainer, SettingNames
from generalagent.llm.scaling import PictureLimits

if TYPE_CHECKING:
    from generalagent.llm.adapting import Adapter

_LOG = logging.getLogger("generalagent.llm")
_SECONDS_FOR_A_WHOLE_REPLY = 600  # since nothing comes until it is finished


class HostedModel(Model):
    """`stall_seconds` is how long the server may send nothing. `parameters` go into every request as they are."""

    key_setting: str
    endpoint_setting: str
    model_setting: str
    _explainer_class = Explainer
    _usual_stall_seconds = 180
    _picture_limits = PictureLimits()

    def __init__(
        self,
        model: str,
        *,
        api_key: str | None,
        base_url: str,
        temperature: float | None = None,
        max_tokens: int | None = None,
        context_tokens: int | None = None,
        stream: bool = True,
        stall_seconds: float | None = None,
        **parameters: Any,
    ) -> None:
        if not network.is_address(base_url):
            raise SettingsError(
                f"{self.endpoint_setting} must be a URL that starts with http:// or https://, not {base_url!r}."
            )
        self.name = model
        self.base_url = base_url.rstrip("/")
        self.keys = [api_key] if api_key else []
        self.temperature = temperature
        self.max_tokens = max_tokens
        self.context_tokens = context_tokens
        self.streaming = stream
        self.parameters = parameters
        self._key = api_key
        self._stall_seconds = stall_seconds or (self._usual_stall_seconds if stream else _SECONDS_FOR_A_WHOLE_REPLY)
        self._real_context: int | None = None  # what the server says that it takes
        self._clients: dict[asyncio.AbstractEventLoop, _LoopClient] = {}
        self._has_asked_about_vision = False

    @cached_property
    def _adapter(self) -> "Adapter":
        from generalagent.llm.adapting import Adapter

        return Adapter(self.name, self._picture_limits)

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        if await self._turns_out_blind(request):
            yield self._adapter.stop_sending_pictures()
        reply = self._adapter.stream(request, self._send, self._has_pictures_in_results(request))
        async with aclosing(reply):
            async for chunk in reply:
                yield chunk

    async def _turns_out_blind(self, request: Request) -> bool:
        """Ask Ollama, which refuses no picture, when the first one is to be sent."""
        is_ollama = bool(self._real_context)  # no other server tells that
        if not is_ollama or self._has_asked_about_vision or not any(message.images for message in request.messages):
            return False
        is_blind = await in_thread(ollama_server.lacks_vision, self.base_url.removesuffix("/v1"), self.name)
        self._has_asked_about_vision = True
        return is_blind

    @abstractmethod
    def _send(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """Send a request whose pictures are already within the limits."""

    def _has_pictures_in_results(self, request: Request) -> bool:
        """Say whether the API has a form for a picture in a tool's result."""
        return False

    @abstractmethod
    def _sdk(self) -> ModuleType:
        """Import the SDK."""

    @abstractmethod
    def _new_client(self) -> Any:
        """Make one of the SDK's async clients."""

    @abstractmethod
    def _sdk_errors(self) -> AbstractContextManager[None]:
        """Turn the SDK's errors into ours."""

    def warm_up(self) -> None:
        self._sdk()

    async def _client(self) -> Any:
        """Give the running event loop's client, since a client's sockets belong to one loop."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._forget_closed_loops()
            self._clients[loop] = _LoopClient(self._new_client())
            await self._clients[loop].close_with_loop()
        return self._clients[loop].client

    def _forget_closed_loops(self) -> None:
        for loop in list(self._clients):
            if loop.is_closed():
                del self._clients[loop]

    def _smallest_known_context(self, default: int) -> int:
        known = [limit for limit in (self.context_tokens, self._real_context) if limit]
        return min(known, default=default)

    def _log(self, path: str, body: dict[str, Any]) -> None:
        if _LOG.isEnabledFor(logging.DEBUG):
            text = Secrets(self.keys).mask(json.dumps(body, default=repr))
            _LOG.debug("POST %s%s %s", self._url_without_login, path, text)

    @property
    def _url_without_login(self) -> str:
        return network.without_login(self.base_url)

    @property
    def _explainer(self) -> Explainer:
        settings = SettingNames(key=self.key_setting, endpoint=self.endpoint_setting, model=self.model_setting)
        return self._explainer_class(self.name, self._url_without_login, self.keys, settings)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Turn whatever goes wrong with a request or its reply into a ModelError."""
        try:
            with self._sdk_errors():
                yield
        except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise self._explainer.malformed(error) from error


# Keeps a dropped model's sockets from the collector until their client is closed. If it closed one first, closing the
# client would take whatever has that descriptor's number by then off the event loop.
_unclosed: dict[Any, asyncio.AbstractEventLoop] = {}


class _LoopClient:
    """An SDK's client that is closed when its event loop ends, or its model is dropped."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._closer = _closing(client)

    async def close_with_loop(self) -> None:
        await anext(self._closer)


async def _closing(client: Any) -> AsyncGenerator[None, None]:
    """`asyncio.run` closes every suspended generator as it ends: the last moment to close the loop's sockets."""
    for other, loop in _unclosed.copy().items():
        if loop.is_closed():
            _unclosed.pop(other, None)
    _unclosed[client] = asyncio.get_running_loop()
    try:
        yield
    finally:
        _unclosed.pop(client, None)
        await client.close()


def without_unset(fields: dict[str, Any]) -> dict[str, Any]:
    """Leave out the fields that are None, so that the provider's own defaults apply."""
    return {name: value for name, value in fields.items() if value is not None}
