"""What the providers behind an SDK share: one client for each event loop, and errors that name the next step."""

import asyncio
import json
import logging
import re
from abc import abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import partial
from types import ModuleType
from typing import Any, Protocol
from urllib.parse import urlsplit

from generalagent.common.masking import Secrets
from generalagent.common.text import one_line
from generalagent.errors import ContextOverflowError, ModelError, NoToolsError, SettingsError, TransientError
from generalagent.llm import ollama_server
from generalagent.llm.backlog import catching_up
from generalagent.llm.base import Chunk, Finish, Model, in_thread

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|prompt is too long|maximum context|too many tokens|request_too_large", re.I
)
_LIMIT = re.compile(r"(?:n_ctx\W+|context (?:length|window) (?:is|of) |tokens > )(\d+)")
_NO_QUOTA = re.compile(r"insufficient_quota|credit balance|exceeded your current quota", re.I)
_NO_TOOLS = re.compile(r"support tools|tools? (use |calling )?(is |are )?not supported|tool.choice.* requires")
_SAFE_ANYWHERE = 1500  # tokens that fit the smallest context that Ollama has had by default
_LOG = logging.getLogger("generalagent.llm")
_PASSING = re.compile(r"overloaded|server_error|api_error|rate_limit|timeout", re.I)


class Reader(Protocol):
    def read(self, event: dict[str, Any]) -> Iterator[Chunk]: ...
    def finish(self) -> Finish | None: ...


class HostedModel(Model):
    """`stall_seconds` is how long the server may send nothing. `parameters` go into every request as they are."""

    key_setting = "OPENAI_API_KEY"
    endpoint_setting = "OPENAI_API_BASE"
    model_setting = "OPENAI_API_MODEL"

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
        stall_seconds: float = 180,
        **parameters: Any,
    ) -> None:
        try:
            address = urlsplit(base_url)
            if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
                raise ValueError
        except ValueError:
            raise SettingsError(
                f"{self.endpoint_setting} must be a URL that starts with http:// or https://, not {base_url!r}."
            ) from None
        self.name, self.base_url, self._key = model, base_url.rstrip("/"), api_key
        self.keys = [api_key] if api_key else []
        self.temperature, self.max_tokens, self.context_tokens = temperature, max_tokens, context_tokens
        self.streaming, self.parameters = stream, parameters
        self._stall_seconds = stall_seconds if stream else max(stall_seconds, 600)
        self._real_context: int | None = None  # 0 once it is known that the server does not say
        self._clients: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncGenerator[Any, None]]] = {}

    @abstractmethod
    def _sdk(self) -> ModuleType: ...

    @abstractmethod
    def _new_client(self, **options: Any) -> Any: ...

    def warm_up(self) -> None:
        self._sdk()

    async def _client(self) -> Any:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            # Retries are the loop's job, where they can be seen.
            client = self._new_client(max_retries=0, timeout=(10, self._stall_seconds, self._stall_seconds, 10))
            for ended in [other for other in self._clients if other.is_closed()]:
                del self._clients[ended]
            self._clients[loop] = (client, keeper := _closed_with_loop(client))
            await anext(keeper)
        return self._clients[loop][0]

    async def context_limit(self, needed: int = 0) -> int:
        # A server on plain http may be Ollama behind a compatible API, where an overflow would be silent.
        worth_asking = ":11434" in self.base_url or (self.base_url.startswith("http:") and needed > _SAFE_ANYWHERE)
        if self._real_context is None and worth_asking:
            root = self.base_url.removesuffix("/v1")
            self._real_context = await in_thread(ollama_server.real_context, root, self.name) or 0
        return min(filter(None, [self.context_tokens, self._real_context]), default=self.default_context)

    def _read(self, path: str, body: dict[str, Any], reader: Reader) -> AsyncGenerator[Chunk, None]:
        return catching_up(self._post(path, body, reader))

    async def _post(self, path: str, body: dict[str, Any], reader: Reader) -> AsyncGenerator[Chunk, None]:
        """Plain dicts in and out, which is about three times as fast as the SDKs' typed calls."""
        body = {"model": self.name, **body}
        self._log(path, body)
        with self._explaining():
            post = partial((await self._client()).post, path, body=body, cast_to=object)
            if not self.streaming:
                for chunk in reader.read(await post()):
                    yield chunk
            else:
                async with await post(stream=True, stream_cls=self._sdk().AsyncStream[object]) as events:
                    whole = "json" in events.response.headers.get("content-type", "")  # whatever was asked
                    async with aclosing(_whole(events.response) if whole else aiter(events)) as stream:
                        async for event in stream:
                            for chunk in reader.read(event):
                                yield chunk
            if finish := reader.finish():
                yield finish

    def _log(self, path: str, body: dict[str, Any]) -> None:
        if _LOG.isEnabledFor(logging.DEBUG):
            _LOG.debug("POST %s%s %s", self._where, path, Secrets(self.keys).mask(json.dumps(body, default=repr)))

    @property
    def _where(self) -> str:
        return re.sub(r"//[^/]*@", "//", self.base_url)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            with self._sdk_errors():
                yield
        except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise ModelError(
                f"{self._where} sent a reply in an unexpected format ({error!r}). Check {self.endpoint_setting}."
            ) from error

    @contextmanager
    def _sdk_errors(self) -> Iterator[None]:
        """Turn the SDK's errors into ours. OpenAI and Anthropic name theirs alike."""
        sdk = self._sdk()
        import httpx2

        try:
            yield
        except (sdk.APITimeoutError, httpx2.TimeoutException) as error:
            raise TransientError(
                f"{self._where} stopped answering. Check {self.endpoint_setting}.", retries=2
            ) from error
        except (sdk.APIConnectionError, httpx2.TransportError) as error:
            raise self._unreachable(error.__cause__ or error) from error
        except sdk.APIError as error:
            response = getattr(error, "response", None)
            status, headers = (response.status_code, response.headers) if response is not None else (200, {})
            raise self._explain(status, error.body or str(error), headers) from error

    def _unreachable(self, error: BaseException) -> TransientError:
        why = one_line(Secrets(self.keys).mask(str(error)) or "the connection was lost", 200).rstrip(".")
        return TransientError(
            f"Cannot reach {self._where}: {why}. Check {self.endpoint_setting}, and that the server is running.",
            retries=2 if "Connect" in type(error).__name__ else 4,
        )

    def _explain(self, status: int, body: object, headers: Mapping[str, str]) -> ModelError:
        detail = body
        while isinstance(detail, dict) and (inner := detail.get("error") or detail.get("message")):
            detail = inner
        said = f"The provider said: {one_line(Secrets(self.keys).mask(str(detail)), 400)}"
        whole = str(body)
        if status in (401, 403):
            return ModelError(f"The key was refused ({status}). Check {self.key_setting}. {said}")
        if status == 402 or (_NO_QUOTA.search(whole) and "rate_limit_exceeded" not in whole):
            return ModelError(f"The account has no quota left. Add credit, or change {self.key_setting}. {said}")
        if status == 413 or (status != 429 and _OVERFLOW.search(whole)):
            limit = _LIMIT.search(whole)
            return ContextOverflowError(f"The request is too long. {said}", int(limit[1]) if limit else None)
        if _NO_TOOLS.search(whole) and "responses" not in whole.lower():
            return NoToolsError(self.name)
        if status in (408, 409, 429) or status >= 500 or (status == 200 and _PASSING.search(whole)):
            wait = headers.get("retry-after", "")
            what = "is limiting the rate of requests" if status == 429 else "had a fault"
            seconds = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None
            return TransientError(f"The provider {what} ({status}). {said}", retry_after=seconds)
        if status == 404 or re.search(r"model_not_found|invalid model|model.* (not exist|not found)", whole, re.I):
            return ModelError(
                f"The model {self.name} was not found. Check {self.model_setting} or --model, "
                f"and {self.endpoint_setting}. {said}"
            )
        if "content_filter" in whole:
            return self._refusal("the provider's content filter stopped the request")
        hint = " Unset TEMPERATURE." if "temperature" in whole else ""
        return ModelError(f"The request was refused ({status}).{hint} {said}")

    def _refusal(self, why: str) -> ModelError:
        return ModelError(
            f"{self.name} refused: {why.rstrip('.')}. Reword the request, or change {self.model_setting}."
        )


async def _whole(response: Any) -> AsyncGenerator[Any, None]:
    yield json.loads(await response.aread())


async def _closed_with_loop(client: Any) -> AsyncGenerator[Any, None]:
    """`asyncio.run` closes every suspended generator as it ends: the last moment to close the loop's sockets."""
    try:
        yield client
    finally:
        await client.close()
