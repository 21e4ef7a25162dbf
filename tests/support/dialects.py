"""Services that speak Chat Completions, each with what it adds to a reply and what it refuses.

The rules come from the services' documentation and from public reports of their errors.
"""

import hashlib
import re
import secrets
from itertools import pairwise

from tests.support.protocols import Chat, Refusal, require

STANDARD_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "name"}


def replies_in(messages):
    return [message for message in messages if message["role"] == "assistant"]


def calls_in(messages):
    return [call for message in messages for call in message.get("tool_calls", ())]


def this_turn(messages):
    last = max(index for index, message in enumerate(messages) if message["role"] == "user")
    return messages[last:]


def signature(text):
    return hashlib.sha256(text.encode()).hexdigest()


def refuse_extra_fields(body, status):
    for message in body["messages"]:
        for field in message.keys() - STANDARD_FIELDS:
            raise Refusal(status, f"messages: property '{field}' is unsupported")
    for call in calls_in(body["messages"]):
        require(call.keys() == {"id", "type", "function"}, "Extra inputs are not permitted")


class Gemini(Chat):
    """Signs the first call of a reply, and wants that back for the rest of the turn."""

    @classmethod
    def check(cls, body, headers):
        super().check(body, headers)
        for reply in replies_in(this_turn(body["messages"])):
            for call in reply.get("tool_calls", ())[:1]:
                given = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                require(given, "Function call is missing a thought_signature in functionCall parts.")
                valid = (signature(call["function"]["name"]), "skip_thought_signature_validator")
                require(given in valid, "Corrupted thought signature.")

    @staticmethod
    def thinking(text):
        return {}

    @staticmethod
    def call_fields(index, name):
        return {} if index else {"extra_content": {"google": {"thought_signature": signature(name)}}}


class DeepSeek(Chat):
    @classmethod
    def check(cls, body, headers):
        super().check(body, headers)
        for reply in replies_in(body["messages"]):
            has_reasoning = reply.get("reasoning_content") or not reply.get("tool_calls")
            require(has_reasoning, "The `reasoning_content` in the thinking mode must be passed back to the API.")


class Kimi(DeepSeek):
    """Numbers the calls of each reply from 0, so ids repeat."""

    @staticmethod
    def call_fields(index, name):
        return {"id": f"functions.{name}:{index}"}


class Mistral(Chat):
    @classmethod
    def check(cls, body, headers):
        if "stream_options" in body:
            raise Refusal(422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]})
        refuse_extra_fields(body, 422)
        super().check(body, headers)
        for call in calls_in(body["messages"]):
            is_plain = re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"])
            require(is_plain, f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")
        roles = [message["role"] for message in body["messages"]]
        require(("tool", "user") not in pairwise(roles), "Unexpected role 'user' after role 'tool'")
        require(roles[-1] != "assistant", "Expected last role User or Tool")

    @staticmethod
    def thinking(text):
        return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}

    @classmethod
    def message(cls, say):
        parts = cls.thinking(say.reasoning)["content"] if say.reasoning else []
        return {"content": [*parts, {"type": "text", "text": say.text}]}

    @staticmethod
    def call_fields(index, name):
        return {"id": secrets.token_hex(5)[:9]}


class OpenRouter(Chat):
    LONGEST_ID = 100

    @classmethod
    def check(cls, body, headers):
        super().check(body, headers)
        for reply in replies_in(body["messages"]):
            for detail in reply.get("reasoning_details", ()):
                if detail["format"] != "stand-in":
                    raw = "Invalid `signature` in `thinking` block"
                    raise Refusal(400, "Provider returned error", code=400, metadata={"raw": raw})

    @staticmethod
    def thinking(text):
        detail = {"type": "reasoning.text", "text": text, "format": "stand-in", "index": 0}
        return {"reasoning": text, "reasoning_details": [detail]}

    @staticmethod
    def call_fields(index, name):
        return {"id": f"tool_{name}_{secrets.token_hex(20)}"}


class Groq(Chat):
    """Sends reasoning in a field that it does not take."""

    @classmethod
    def check(cls, body, headers):
        refuse_extra_fields(body, 400)
        super().check(body, headers)

    @staticmethod
    def thinking(text):
        return {"reasoning": text}


class LlamaCpp(Chat):
    """With a chat template that insists on alternating roles. Such a template skips calls and their results."""

    @classmethod
    def check(cls, body, headers):
        super().check(body, headers)
        spoken = [each for each in body["messages"] if each["role"] != "tool" and "tool_calls" not in each]
        if any(first["role"] == second["role"] for first, second in pairwise(spoken)):
            raise Refusal(500, "Conversation roles must alternate user/assistant/user/assistant/...", code=500)


DIALECTS = {each.__name__.lower(): each for each in (Gemini, DeepSeek, Kimi, Mistral, OpenRouter, Groq, LlamaCpp)}
