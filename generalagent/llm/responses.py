"""The wire format of OpenAI's Responses API. Nothing is stored at the provider: each request has the whole history."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from generalagent.errors import ModelError
from generalagent.events import Reasoning
from generalagent.llm.base import Chunk, Finish, Request
from generalagent.messages import ToolCall, Usage

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def body(request: Request, streaming: bool, model: str) -> dict[str, Any]:
    items: list[dict[str, Any]] = []
    for message in request.messages:
        if message.role == "tool":
            items.append({"type": "function_call_output", "call_id": message.call_id, "output": message.text})
        elif message.native and message.native.get("responses") == model:
            items += message.native["items"]
        else:
            items += [{"role": message.role, "content": message.text}] if message.text else []
            items += [
                {
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.valid_name,
                    "arguments": call.valid_arguments,
                }
                for call in message.calls
            ]
    fields = {"input": items, "store": False, "include": ["reasoning.encrypted_content"], "stream": streaming}
    if request.system:
        fields["instructions"] = request.system
    if request.tools:
        fields["tools"] = [{"type": "function", "strict": False, **tool} for tool in request.tools]
    return fields


class Reader:
    """Reads one reply, whether it comes as events or whole."""

    def __init__(
        self,
        refusal: Callable[[str], ModelError],
        explain: Callable[[int, object, Mapping[str, str]], ModelError],
        model: str,
    ) -> None:
        self._refusal, self._explain, self._model = refusal, explain, model
        self._response: dict[str, Any] | None = None
        self._has_text = False

    def read(self, event: dict[str, Any]) -> Iterator[Chunk]:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self._has_text = True
            yield event["delta"]
        elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            yield Reasoning(event["delta"])
        elif kind == "error":
            raise self._explain(200, event, {})
        elif kind is None or kind in _ENDINGS:
            response = self._response = event["response"] if kind else event
            if response.get("error"):
                raise self._explain(200, response["error"], {})
            for item in response["output"]:
                for part in item["content"] if item["type"] == "message" else ():
                    if part["type"] == "refusal":
                        raise self._refusal(part["refusal"])
                    if not self._has_text:
                        yield part["text"]

    def finish(self) -> Finish | None:
        if (response := self._response) is None:
            return None
        cut = (response.get("incomplete_details") or {}).get("reason")
        if cut == "content_filter":
            raise self._refusal("the provider's content filter stopped the reply")
        usage = None
        if counts := response.get("usage"):
            cached = (counts.get("input_tokens_details") or {}).get("cached_tokens") or 0
            usage = Usage(counts["input_tokens"], counts["output_tokens"], cached)
        items = response["output"]
        calls = tuple(ToolCall(i["call_id"], i["name"], i["arguments"]) for i in items if i["type"] == "function_call")
        # A reasoning model needs the reasoning that led to a call when it gets that call's result.
        reasoned = calls and any(item.get("encrypted_content") for item in items)
        return Finish(
            "length" if cut else "stop", usage, calls, {"responses": self._model, "items": items} if reasoned else None
        )
