"""A sub-agent's part of the log: how it begins, and what the main conversation is told of it.

Its entries lie between the reply that delegated and that block's result, each marked `delegated`. So it shares the
turn, and with it undo and recovery, while each context window reads only its own entries.
"""

from dataclasses import replace

from generalagent import prompts
from generalagent.common.text import counted, one_line
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.session import Session
from generalagent.loop.invocation import Outcome
from generalagent.loop.surroundings import describe_surroundings
from generalagent.loop.turn import Ending
from generalagent.messages import Message, Status
from generalagent.runtime.capture import RESULT_LIMIT
from generalagent.workspace.log import Entry, Log
from generalagent.workspace.workspace import Workspace

_LAST_ACTIONS = 10  # that are named when it gives no answer
_WHY_UNFINISHED = {
    "declined": "The user declined one of its actions.",
    "max_steps": "It reached the turn's step limit.",
    "max_cost": "It reached the turn's cost limit.",
    "repeating": "It kept repeating an action that fails.",
    "length": "Its reply stopped at the output limit.",
}


async def store_brief(brief: str, lineup: Lineup, session: Session, workspace: Workspace) -> None:
    text = prompts.render("brief", brief=brief, live=lineup.statuses())
    surroundings = await describe_surroundings(lineup, session, workspace)
    workspace.append(Message("user", text, "follow_up", surroundings=surroundings))


def entries_of_sub_agent(log: Log) -> list[Entry]:
    """Of the one whose result is not stored yet, beginning with its brief."""
    entries = []
    entry = log.head
    while entry and entry.message.delegated:
        entries.append(entry)
        entry = log.entry(entry.parent)
    return entries[::-1]


def outcome_of(ending: Ending, log: Log) -> Outcome:
    messages = [entry.message for entry in entries_of_sub_agent(log)]
    if ending.reason in _WHY_UNFINISHED:
        status: Status = "declined" if ending.reason == "declined" else "failed"
        account = _unfinished(_WHY_UNFINISHED[ending.reason], messages)
        return Outcome(account, status, ends_turn=status == "declined", has_run=True)
    answer = _shortened(ending.answer.strip()) or "(no answer)"
    return Outcome("\n\n".join([answer, *_meant_for_both(messages)]), "done", has_run=True)


def as_interrupted(result: Message, log: Log) -> Message:
    """The result of a `delegate` block whose sub-agent was cut short, by a crash, an error or the user."""
    messages = [entry.message for entry in entries_of_sub_agent(log)]
    return replace(result, status="interrupted", content=_unfinished("It was interrupted.", messages))


def account_of_waiting(log: Log) -> str:
    messages = [entry.message for entry in entries_of_sub_agent(log)]
    return _unfinished("Its next action needed approval, and nobody could be asked.", messages)


def _unfinished(why: str, messages: list[Message]) -> str:
    ran = [each for each in messages if each.kind == "result" and each.status not in ("declined", "skipped")]
    lines = [f"The sub-agent did not finish. {why} It had taken {counted(len(ran), 'action')}; what they did stays."]
    lines += [f"- {each.status}: {one_line(each.action, 200)}" for each in ran[-_LAST_ACTIONS:]]
    if ran and ran[-1].status == "interrupted":
        lines.append(f"About the last: {one_line(ran[-1].content, 400)}")
    return "\n\n".join(["\n".join(lines), *_meant_for_both(messages)])


def _meant_for_both(messages: list[Message]) -> list[str]:
    """What the user said meanwhile, and warnings about the state that both share."""
    said = [each for each in messages if each.role == "user" and each.kind == "message"]
    warnings = [each.content for each in messages if each.kind == "note" and each.name == "warning"]
    return [*(f"Meanwhile the user said: {each.own_text}" for each in said), *warnings]


def _shortened(answer: str) -> str:
    if len(answer) <= RESULT_LIMIT:
        return answer
    half = RESULT_LIMIT // 2
    return f"{answer[:half]}\n[... {len(answer) - RESULT_LIMIT:,} characters left out ...]\n{answer[-half:]}"
