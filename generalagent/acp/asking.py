"""Puts the gate's questions, and our own, to the editor's user. Only an option that says yes is a yes."""

from collections.abc import Mapping, Sequence
from secrets import token_hex

from acp import schema

from generalagent.acp import content
from generalagent.acp.channel import Channel
from generalagent.acp.inert import inert_title
from generalagent.acp.tool_calls import ToolCall
from generalagent.approval.gate import Action, Decision
from generalagent.common.text import one_line

_LONGEST_TITLE = 300
_DECISIONS = {
    "allow": Decision(True),
    "allow_all": Decision(True, for_all=True),
    "always": Decision(True, always=True),
    "sandbox": Decision(False, sandbox=True),
}
_REFUSAL = Decision(False, ends_turn=True, for_all=True)  # it gives the model nothing to go on, so the user is next


def option(option_id: str, name: str, kind: schema.PermissionOptionKind = "allow_once") -> schema.PermissionOption:
    return schema.PermissionOption(option_id=option_id, name=one_line(name, _LONGEST_TITLE), kind=kind)


_REJECT = option("reject", "Reject", "reject_once")


class EditorApprover:
    def __init__(self, channel: Channel, calls: Mapping[str, ToolCall]) -> None:
        self._channel = channel
        self._calls = calls

    async def __call__(self, action: Action) -> Decision:
        call = self._calls.get(action.id)
        if action.question or call is None:
            question = action.question or f"Run {action.name}?"
            chosen = await choose(self._channel, question, action.preview, _options(action))
            return _DECISIONS.get(chosen or "", Decision(False))
        chosen = await self._channel.ask(call.for_question(action.preview, _cautions(action)), _options(action))
        return _DECISIONS.get(chosen or "", _REFUSAL)


async def choose(channel: Channel, question: str, facts: str, options: Sequence[schema.PermissionOption]) -> str | None:
    """The protocol asks only about tool calls, so a question that is about none gets a call of its own."""
    call_id = token_hex(6)
    title = inert_title(one_line(question, _LONGEST_TITLE))
    shown = [content.in_call(content.fenced(facts))]
    channel.send(schema.ToolCallStart(tool_call_id=call_id, title=title, kind="other", status="pending", content=shown))
    chosen = None
    try:
        chosen = await channel.ask(
            schema.ToolCallUpdate(tool_call_id=call_id, title=title, kind="other", content=shown), options
        )
    finally:
        is_yes = any(each.option_id == chosen and each.kind.startswith("allow") for each in options)
        channel.send(schema.ToolCallProgress(tool_call_id=call_id, status="completed" if is_yes else "failed"))
    return chosen


async def confirm(channel: Channel, title: str, facts: str) -> bool:
    return await choose(channel, title, facts, [option("allow", "Yes"), _REJECT]) == "allow"


def _options(action: Action) -> list[schema.PermissionOption]:
    """A client that answers by kind takes the first of that kind, so the narrowest comes first."""
    options = [option("allow", "Allow")]
    if action.following and not any(map(_cautions, action.following)):
        options.append(option("allow_all", f"Allow all {len(action.following) + 1}"))
    if not action.always_asks:
        options.append(option("always", f"Always allow {action.permission}", "allow_always"))
    if action.offers_sandbox:
        options.append(option("sandbox", "Turn on the sandbox", "allow_always"))
    return [*options, _REJECT]


def _cautions(action: Action) -> list[str]:
    cautions = []
    if action.may_be_example:
        cautions.append("The model did not mark this code to be run, so it may be only an example.")
    if action.always_asks:
        cautions.append("This runs outside the sandbox, with all your rights.")
    return cautions
