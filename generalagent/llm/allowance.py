"""What a model has turned out to take of pictures, calls and its own reasoning, and what to try when it refuses.

Providers word a refusal in many ways, so the words only choose what to try. A smaller allowance is kept only if the
same request succeeds with it.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from generalagent.errors import ContextOverflowError, ModelError, NoToolsError
from generalagent.llm import pictures
from generalagent.llm.mending import mended
from generalagent.llm.report import INSIDE_A_REPLY
from generalagent.llm.scaling import PictureLimits
from generalagent.messages import Message

_ABOUT_PICTURES = r"(?i)image|picture|vision|multi.?modal|mmproj"
_ABOUT_ONE_PICTURE = (
    r"(?i)could not process|(load|decode|process) (the )?image|valid image|unsupported image|too (large|small|big)"
    r"|exceed|corrupt|dimension|content.?(filter|policy|management)|safety"
)
_MOST_PICTURES = r"(?i)(?:at most|up to|maximum of|more than|only(?: supports)?) (\d+|one) image"
_ABOUT_REASONING = r"(?i)thinking|reasoning|signature|encrypted|different conversation|\brs_"
_ABOUT_STALE_REASONING = r"(?i)signature|encrypted|different conversation|thinking.? block"
_ABOUT_ROLES = r"(?i)\broles?\b|alternate|after (a )?tool"
_FROM_A_TEMPLATE = r"(?i)template|jinja|must alternate|must be a-z|should be alphanumeric"
_ABOUT_IDS = r"(?i)(call|use)[_ ]ids?\b|\]\.id\b"
_ABOUT_CALLS = r"(?i)(tool|function).?(call|use|result|response|message)|signature|reasoning_content|template"
_BETWEEN_RESULTS_AND_USER = Message("assistant", "(I have the results.)")


@dataclass(frozen=True)
class Allowance:
    """What may go into a request."""

    limits: PictureLimits
    refused_pictures: frozenset[str] = frozenset()
    takes_reasoning: bool = True
    refused_reasoning: frozenset[str] = frozenset()
    takes_user_after_tool: bool = True
    needs_plain_ids: bool = False
    refused_calls: frozenset[str] = frozenset()  # they go as text

    def applied(self, messages: Sequence[Message], has_pictures_in_results: bool) -> list[Message]:
        """Give the history as it may be sent."""
        allowed = mended(messages, self.needs_plain_ids, self.refused_calls)
        allowed = pictures.fitted(allowed, self.limits, self.refused_pictures)
        if not has_pictures_in_results:
            allowed = pictures.moved_out_of_results(allowed)
        if self.refused_reasoning or not self.takes_reasoning:
            allowed = [self._without_refused_reasoning(message) for message in allowed]
        if not self.takes_user_after_tool:
            for index in reversed(_users_after_tools(allowed)):
                allowed.insert(index, _BETWEEN_RESULTS_AND_USER)
        return allowed

    def _without_refused_reasoning(self, message: Message) -> Message:
        if not message.native:
            return message
        is_taken = self.takes_reasoning and _reasoning_name(message) not in self.refused_reasoning
        return message if is_taken else replace(message, native=None)


@dataclass(frozen=True)
class Refused:
    """A request that failed before any of its reply came."""

    error: ModelError
    messages: Sequence[Message]  # as they were sent
    allowance: Allowance
    pictures_taken: frozenset[str]  # by this model, in earlier requests
    keeps_failing: bool

    def allowances_to_try(self) -> list[Allowance]:
        """Give the allowances under which the request might succeed, the likeliest first."""
        if isinstance(self.error, NoToolsError) or "tool_use_failed" in self.error.codes:
            return []
        if isinstance(self.error, ContextOverflowError) and self.error.status != 413:
            return []
        base = self.allowance
        tries = []
        calls = frozenset(call.id for message in self.messages for call in message.calls)
        if self._may_be_about_form and self._mentions(_ABOUT_IDS) and calls:
            tries.append(replace(base, needs_plain_ids=True))
        if self._may_be_about_form and self._mentions(_ABOUT_ROLES) and _users_after_tools(self.messages):
            base = replace(base, takes_user_after_tool=False)
            tries.append(base)
        less_reasoning = self._with_less_reasoning(base)
        fewer_pictures = self._with_fewer_pictures(base)
        if self._mentions(_ABOUT_PICTURES):
            tries += fewer_pictures + less_reasoning
        else:
            tries += less_reasoning + fewer_pictures
        for allowance in less_reasoning:
            tries += self._with_fewer_pictures(allowance)
        if self._may_be_about_form and self._mentions(_ABOUT_CALLS) and calls:
            tries.append(replace(base, refused_calls=base.refused_calls | calls))
        return tries

    @property
    def _may_be_about_form(self) -> bool:
        return self._is_invalid or is_from_a_template(self.error)

    @property
    def _is_invalid(self) -> bool:
        return self.error.status in (400, 422)

    def _mentions(self, words: str) -> bool:
        return re.search(words, self.error.provider_said) is not None

    def _with_less_reasoning(self, base: Allowance) -> list[Allowance]:
        replies = [message for message in self.messages if message.native]
        if not replies or not self._is_invalid:
            return []
        # Chat Completions has no standard field for reasoning, so a server may send one that it does not take.
        is_in_an_extra_field = any("fields" in (reply.native or {}) for reply in replies)
        if is_in_an_extra_field and not self._mentions(_ABOUT_STALE_REASONING):
            return [replace(base, takes_reasoning=False)]
        if not self._mentions(_ABOUT_REASONING):
            return []
        return [replace(base, refused_reasoning=base.refused_reasoning.union(map(_reasoning_name, replies)))]

    def _with_fewer_pictures(self, base: Allowance) -> list[Allowance]:
        sent = picture_names(self.messages)
        if not sent or not self._may_be_about_pictures():
            return []
        tries = []
        stated = re.search(_MOST_PICTURES, self.error.provider_said)
        if stated:
            count = int(stated[1]) if stated[1].isdigit() else 1
            tries.append(replace(base, limits=replace(base.limits, count=count)))
        if self._suggests_a_blind_model():
            return [*tries, replace(base, limits=replace(base.limits, count=0))]
        new = sent - self.pictures_taken
        if new and new != sent:
            tries.append(replace(base, refused_pictures=base.refused_pictures | new))
        return [*tries, replace(base, refused_pictures=base.refused_pictures | sent)]

    def _may_be_about_pictures(self) -> bool:
        if self.error.status in (500, INSIDE_A_REPLY):  # most such faults pass by themselves
            return self._mentions(_ABOUT_PICTURES) or self.keeps_failing
        return self.error.status in (400, 404, 413, 415, 422)

    def _suggests_a_blind_model(self) -> bool:
        if self.pictures_taken or self._mentions(_ABOUT_ONE_PICTURE):
            return False
        return self._mentions(_ABOUT_PICTURES) or self.error.status in (400, 404, 415, 422)


def is_from_a_template(error: ModelError) -> bool:
    """A local server answers 500 if the model's chat template refuses the history."""
    return error.status == 500 and re.search(_FROM_A_TEMPLATE, error.provider_said) is not None


def is_about_reasoning(error: ModelError) -> bool:
    return re.search(_ABOUT_REASONING, error.provider_said) is not None


def picture_names(messages: Sequence[Message]) -> frozenset[str]:
    return frozenset(image.sha256 for message in messages for image in message.images)


def _reasoning_name(message: Message) -> str:
    return hashlib.sha256(json.dumps(message.native, sort_keys=True).encode()).hexdigest()


def _users_after_tools(messages: Sequence[Message]) -> list[int]:
    roles = [message.role for message in messages]
    return [index for index in range(1, len(roles)) if roles[index - 1 : index + 1] == ["tool", "user"]]
