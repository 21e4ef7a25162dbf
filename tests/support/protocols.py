"""The providers' wire formats, with the checks for which the real services answer 400."""

import json
import secrets

FAULTS = ("drop", "end", "stall", "error")


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **fields):
        self.status, self.headers, self.error = status, headers, {"message": message, **fields}


def require(condition, message):
    if not condition:
        raise Refusal(400, message, type="invalid_request_error")


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def calls_of(say):
    return [
        (f"call_{secrets.token_hex(6)}", name, arguments if isinstance(arguments, str) else json.dumps(arguments))
        for name, arguments in say.calls
    ]


class Chat:
    USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}

    @staticmethod
    def check(body, headers):
        require(body.get("tools") != [], "tools must not be empty")
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        waiting = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a tool message must answer a preceding call")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "tool_calls must be followed by a tool message for each")
                waiting = {call["id"] for call in message.get("tool_calls", ())}
        require(not waiting, "tool_calls must be followed by a tool message for each")

    @staticmethod
    def reason(say):
        return "tool_calls" if say.calls and say.finish == "stop" else say.finish.replace("refusal", "content_filter")

    @classmethod
    def whole(cls, say):
        message = {"role": "assistant", "content": say.text, "reasoning": say.reasoning}
        if say.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id, name, arguments in calls_of(say)
            ]
        choice = {"index": 0, "message": message, "finish_reason": cls.reason(say)}
        return {
            "id": "c",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [choice],
            "usage": cls.USAGE,
        }

    @classmethod
    def events(cls, say, body):
        head = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": body.get("model")}

        def chunk(delta, reason=None):
            return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

        yield head | {"choices": []}  # as Azure begins
        yield chunk({"role": "assistant", "content": ""})
        yield from (chunk({"reasoning_content": piece}) for piece in pieces(say.reasoning, say.chunk))
        yield from (chunk({"content": piece}) for piece in pieces(say.text, say.chunk))
        for index, (id, name, arguments) in enumerate(calls_of(say)):
            call = {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}
            yield chunk({"tool_calls": [call]})
            for piece in pieces(arguments, say.chunk):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        if say.finish == "error":
            yield {"error": {"message": "The server had an error", "type": "server_error"}}
        if say.finish not in FAULTS:
            yield chunk({}, cls.reason(say))
            if say.usage and body.get("stream_options", {}).get("include_usage"):
                yield head | {"choices": [], "usage": cls.USAGE}
            yield "[DONE]"


class Embeddings:
    @staticmethod
    def check(body, headers):
        require(0 < len(body["input"]) <= 2048 and all(body["input"]), "input must be 1 to 2048 texts, none empty")

    @staticmethod
    def whole(body, embed):
        return {"data": [{"index": index, "embedding": embed(text)} for index, text in enumerate(body["input"])]}


def for_path(path):
    for ending, protocol in {"/chat/completions": Chat, "/embeddings": Embeddings}.items():
        if path.partition("?")[0].endswith(ending):
            return protocol
    raise Refusal(404, "no such path")
