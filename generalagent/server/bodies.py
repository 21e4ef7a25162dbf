"""The bodies that requests may have, and how one is read. The classes' names appear in `/openapi.json`."""

import json
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from starlette.requests import Request

from generalagent.common.numbers import WrittenFloat
from generalagent.server.errors import HttpError

LARGEST_BODY = 4_000_000
_MOST_FAULTS = 5
Body = TypeVar("Body", bound=BaseModel)
# Options that would promise something about the reply, each with the values, besides null, that ask for nothing.
_UNSUPPORTED: dict[str, list[Any]] = {
    "response_format": [{}, {"type": "text"}],
    "stop": [[], ""],
    "logprobs": [False],
    "top_logprobs": [0],
    "logit_bias": [{}],
    "n": [1],
    "tools": [[]],
    "tool_choice": ["auto", "none"],
    "functions": [[]],
    "function_call": ["auto", "none"],
    "modalities": [[], ["text"]],
    "audio": [],
    "web_search_options": [],
}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class RunTask(Strict):
    args: list[Any] | dict[str, Any] = []


class RunAdhoc(Strict):
    input: str = Field(min_length=1)


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart] | None = None
    name: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content)
        return self.content or ""


class Completion(Strict):
    messages: list[ChatMessage] = Field(min_length=1, max_length=5000)
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    include_tool_messages: bool = False


class OpenAICompletion(Completion):
    """The server has one model and its own tools, so the client's choices of those are not used."""

    model_config = ConfigDict(extra="ignore")
    max_completion_tokens: int | None = Field(None, ge=1)
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unsupported(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        asked = [name for name, harmless in _UNSUPPORTED.items() if body.get(name) not in (None, *harmless)]
        if asked:
            raise HttpError(400, f"This server does not support {', '.join(asked)}. Leave that out of the request.")
        return body


async def read_body(request: Request, kind: type[Body]) -> Body:
    """Read and check a request's JSON. An empty body counts as `{}`."""
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > LARGEST_BODY:
            raise HttpError(413, f"The body is over {LARGEST_BODY // 10**6} MB.")
    try:
        values = json.loads(data or b"{}", parse_float=WrittenFloat)
        if not isinstance(values, dict):
            raise ValueError("it must be an object")
        json.dumps(values, ensure_ascii=False).encode()  # half of a surrogate pair is no text
    except (ValueError, RecursionError) as error:
        raise HttpError(400, f"The body is wrong. Invalid JSON: {error}") from None
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise HttpError(400, f"The body is wrong. {_faults_in(error)}") from None


def _faults_in(error: ValidationError) -> str:
    faults = []
    for fault in error.errors()[:_MOST_FAULTS]:
        place = ".".join(str(part) for part in fault["loc"])
        faults.append(f"{place}: {fault['msg']}" if place else fault["msg"])
    return "; ".join(faults)
