"""The providers' wire formats, with the checks for which the real services answer 400."""

import hashlib
import json
import re
import secrets

FAULTS = ("drop", "end", "stall", "error")


class Refusal(Exception):
    """With status 200 it is an error in the place of a reply."""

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
    LONGEST_ID = 40

    @classmethod
    def check(cls, body, headers):
        require(body.get("tools") != [], "tools must not be empty")
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        ids = [call["id"] for message in body["messages"] for call in message.get("tool_calls", ())]
        require(len(set(ids)) == len(ids), "Duplicate value for 'tool_call_id'")
        require(all(0 < len(id) <= cls.LONGEST_ID for id in ids), "Invalid 'messages[1].tool_calls[0].id': too long")
        waiting = set()
        for message in body["messages"]:
            is_blank = isinstance(message["content"], str) and not message["content"].strip()
            require(message.get("tool_calls") or not is_blank, f"a message of the {message['role']} must not be empty")
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a tool message must answer a preceding call")
                waiting.remove(message["tool_call_id"])
            else:
                require(not waiting, "tool_calls must be followed by a tool message for each")
                waiting = {call["id"] for call in message.get("tool_calls", ())}
                names = [call["function"]["name"] for call in message.get("tool_calls", ())]
                require(all(re.fullmatch(r"[a-zA-Z0-9_-]+", name) for name in names), "invalid function name")
        require(not waiting, "tool_calls must be followed by a tool message for each")

    @staticmethod
    def reason(say):
        return "tool_calls" if say.calls and say.finish == "stop" else say.finish.replace("refusal", "content_filter")

    @staticmethod
    def thinking(text):
        """The fields that carry reasoning."""
        return {"reasoning_content": text}

    @staticmethod
    def call_fields(index, name):
        """What a service adds to a call, or puts in the place of the usual."""
        return {}

    @classmethod
    def message(cls, say):
        return {"content": say.text, **(cls.thinking(say.reasoning) if say.reasoning else {})}

    @classmethod
    def whole(cls, say, body=None):
        message = {"role": "assistant", **cls.message(say)}
        if say.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                | cls.call_fields(index, name)
                for index, (id, name, arguments) in enumerate(calls_of(say))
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
        head = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": body.get("model", "m")}

        def chunk(delta, reason=None):
            return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

        yield head | {"choices": []}  # as Azure begins
        yield chunk({"role": "assistant", "content": ""})
        yield from (chunk(cls.thinking(piece)) for piece in pieces(say.reasoning, say.chunk))
        yield from (chunk({"content": piece}) for piece in pieces(say.text, say.chunk))
        for index, (id, name, arguments) in enumerate(calls_of(say)):
            call = {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}
            yield chunk({"tool_calls": [call | cls.call_fields(index, name)]})
            for piece in pieces(arguments, say.chunk):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        if say.finish == "error":
            yield {"error": {"message": "The server had an error", "type": "server_error"}}
        if say.finish not in FAULTS:
            yield chunk({}, cls.reason(say))
            if say.usage and body.get("stream_options", {}).get("include_usage"):
                yield head | {"choices": [], "usage": cls.USAGE}
            yield "[DONE]"


class Responses:
    @staticmethod
    def check(body, headers):
        require(not {"messages", "max_tokens", "stream_options"} & set(body), "unknown parameter")
        require(all("name" in tool for tool in body.get("tools", ())), "missing required parameter: tools[0].name")
        kinds = [item.get("type") for item in body["input"]]
        calls = [item["call_id"] for item in body["input"] if item.get("type") == "function_call"]
        outputs = [item["call_id"] for item in body["input"] if item.get("type") == "function_call_output"]
        require(sorted(calls) == sorted(outputs), "no tool output found for a function call")
        require(len(set(calls)) == len(calls), "Duplicate item found")
        require(all(0 < len(id) <= 64 for id in calls), "Invalid 'input[1].call_id': string too long")
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=False):
            if item.get("type") == "reasoning":
                require(following.get("id"), "a reasoning item was provided without its required following item")
                require(item.get("encrypted_content") or body.get("store", True), "items are not persisted")
            require(not item.get("id", "").startswith("fc_") or "reasoning" in kinds, "a call without its reasoning")

    @staticmethod
    def whole(say, body=None):
        part = (
            {"type": "refusal", "refusal": "No."}
            if say.finish == "refusal"
            else {"type": "output_text", "text": say.text}
        )
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]
        if say.text or not say.calls:
            output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": [part]})
        output += [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
            for id, name, arguments in calls_of(say)
        ]
        cut = {"reason": "max_output_tokens"} if say.finish == "length" else None
        usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18} if say.usage else None
        head = {"id": "resp_1", "object": "response"}
        return head | {"output": output, "incomplete_details": cut, "error": None, "usage": usage}

    @classmethod
    def events(cls, say, body):
        yield {"type": "response.created", "response": {"output": []}}
        response = cls.whole(say)
        texts = {"reasoning": ("reasoning_summary_text", say.reasoning), "message": ("output_text", say.text)}
        for index, item in enumerate(response["output"]):
            empty = {"content": []} if item["type"] == "message" else {}
            yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
            kind, text = texts.get(item["type"], ("", ""))
            head = {"type": f"response.{kind}.delta", "item_id": item["id"], "output_index": index, "content_index": 0}
            yield from (head | {"delta": piece} for piece in pieces(text, say.chunk))
            if say.finish not in FAULTS:
                yield {"type": "response.output_item.done", "output_index": index, "item": item}
        if say.finish == "error":
            yield {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Failed"}}}
        if say.finish not in FAULTS:
            ending = "incomplete" if say.finish == "length" else "completed"
            yield {"type": f"response.{ending}", "response": response}


class Anthropic:
    @staticmethod
    def check(body, headers):
        if not (headers["authorization"] or headers["x-api-key"]):
            raise Refusal(401, "a key is required")
        require(headers["anthropic-version"] and "max_tokens" in body, "max_tokens: field required")
        require("temperature" not in body, "temperature: extra inputs are not permitted")
        roles = [message["role"] for message in body["messages"]]
        require(set(roles) <= {"user", "assistant"} and roles[0] == roles[-1] == "user", "must begin and end with user")
        require(body["max_tokens"] <= 128_000, f"max_tokens: {body['max_tokens']} > 128000, which is the maximum")
        budget = body.get("thinking", {}).get("budget_tokens", 0)
        require(budget < body["max_tokens"], "`max_tokens` must be greater than `thinking.budget_tokens`")
        ids = [block["id"] for message in body["messages"] for block in message["content"] if "id" in block]
        require(len(set(ids)) == len(ids), "`tool_use` ids must be unique")
        waiting = []
        for index, message in enumerate(body["messages"]):
            blocks = message["content"]
            require(blocks and all(block.get("text", "x").strip() for block in blocks), "content must be non-empty")
            require(
                [block.get("tool_use_id") for block in blocks[: len(waiting)]] == waiting, "tool_use without result"
            )
            require(sum(block["type"] == "tool_result" for block in blocks) == len(waiting), "unexpected tool_result")
            for block in blocks:
                require(block.get("content") or not block.get("is_error"), "content cannot be empty if `is_error`")
                if block["type"] == "thinking":
                    is_bound = block["signature"] == Anthropic.signature(body, block["thinking"], index)
                    require(is_bound, f"messages.{index}: the `thinking` block is bound to a different conversation")
            require(blocks[-1]["type"] != "thinking", "the final block in an assistant message cannot be `thinking`")
            uses = [block for block in blocks if block["type"] == "tool_use"]
            require(
                all(isinstance(use["input"], dict) and re.fullmatch(r"[\w-]+", use["id"]) for use in uses), "tool_use"
            )
            require(not uses or body.get("tools"), "requests with tool_use blocks must define tools")
            waiting = [use["id"] for use in uses]

    @staticmethod
    def signature(body, thinking, index=None):
        """Binds thinking to the model, the system prompt, the tools and every message before it."""
        bound = [body.get("model"), body.get("system"), body.get("tools"), body.get("messages", [])[:index], thinking]
        return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()

    @staticmethod
    def reason(say):
        return {"stop": "tool_use" if say.calls else "end_turn", "length": "max_tokens"}.get(say.finish, say.finish)

    @classmethod
    def whole(cls, say, body):
        thinking = {"type": "thinking", "thinking": say.reasoning, "signature": cls.signature(body, say.reasoning)}
        content = [thinking] * bool(say.reasoning)
        content += [{"type": "text", "text": say.text}] * bool(say.text)
        content += [{"type": "tool_use", "id": i, "name": n, "input": json.loads(a)} for i, n, a in calls_of(say)]
        usage = {"input_tokens": 3, "cache_read_input_tokens": 8, "output_tokens": 7}
        return {
            "type": "message",
            "role": "assistant",
            "content": content,
            "stop_reason": cls.reason(say),
            "usage": usage,
        }

    @classmethod
    def events(cls, say, body):
        usage = {"input_tokens": 3, "cache_read_input_tokens": 8, "output_tokens": 1} if say.usage else None
        yield {"type": "message_start", "message": {"content": [], "stop_reason": None, "usage": usage}}
        yield {"type": "ping"}
        blocks = [({"type": "thinking", "thinking": ""}, "thinking", "thinking", say.reasoning)] * bool(say.reasoning)
        blocks += [({"type": "text", "text": ""}, "text", "text", say.text)] * bool(say.text)
        for id, name, arguments in calls_of(say):
            blocks.append(
                ({"type": "tool_use", "id": id, "name": name, "input": {}}, "input_json", "partial_json", arguments)
            )
        for index, (start, kind, field, text) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            deltas = [{"type": f"{kind}_delta", field: piece} for piece in pieces(text, say.chunk)]
            if kind == "thinking":
                deltas.append({"type": "signature_delta", "signature": cls.signature(body, text)})
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        if say.finish == "error":
            yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        if say.finish not in FAULTS:
            usage = {"output_tokens": 7} if say.usage else None
            yield {"type": "message_delta", "delta": {"stop_reason": cls.reason(say)}, "usage": usage}
            yield {"type": "message_stop"}


class Ollama:
    @staticmethod
    def check(body, headers):
        calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
        require(all(isinstance(call["function"]["arguments"], dict) for call in calls), "cannot unmarshal arguments")

    @staticmethod
    def whole(say, body=None, content=None):
        calls = [{"function": {"name": name, "arguments": json.loads(text)}} for _, name, text in calls_of(say)]
        message = {"role": "assistant", "content": say.text if content is None else content, "tool_calls": calls}
        if content is None and say.reasoning:
            message["thinking"] = say.reasoning
        counts = {"prompt_eval_count": 11, "eval_count": 7} if say.usage else {}
        return {"message": message, "done": True, "done_reason": say.finish, **counts}

    @classmethod
    def events(cls, say, body):
        for field, text in (("thinking", say.reasoning), ("content", say.text)):
            yield from ({"message": {field: piece}, "done": False} for piece in pieces(text, say.chunk))
        if say.finish == "error":
            yield {"error": "an error was encountered while running the model"}
        if say.finish not in FAULTS:
            yield cls.whole(say, content="")


class Embeddings:
    @staticmethod
    def check(body, headers):
        require(0 < len(body["input"]) <= 2048 and all(body["input"]), "input must be 1 to 2048 texts, none empty")

    @staticmethod
    def whole(body, embed):
        return {"data": [{"index": index, "embedding": embed(text)} for index, text in enumerate(body["input"])]}


def for_path(path, chat=Chat):
    endings = {"/chat/completions": chat, "/responses": Responses, "/v1/messages": Anthropic, "/api/chat": Ollama}
    for ending, protocol in (endings | {"/embeddings": Embeddings}).items():
        if path.partition("?")[0].endswith(ending):
            return protocol
    raise Refusal(404, "no such path")
