"""The commands that only need an agent, and answer in lines of text."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from generalagent.agent import Agent
from generalagent.common.text import counted, visible
from generalagent.errors import AgentError
from generalagent.llm import Model
from generalagent.messages import Usage
from generalagent.settings import PROVIDERS, Settings

_ALL = ("all", "clear", "reset")


def words(argument: str) -> list[str]:
    try:
        return shlex.split(argument)
    except ValueError:
        return [argument]


def sources_in(argument: str, cwd: Path) -> list[str]:
    """Those of `/read`. One path needs no quotes, even if it has spaces."""
    if not argument:
        raise AgentError("Say what to read, as in: /read docs/ notes.pdf")
    is_one_path = os.path.exists(cwd / os.path.expanduser(argument)) and "\\" not in argument
    return [argument] if is_one_path else words(argument)


def model(agent: Agent, argument: str, choose: Callable[[Settings, str | None], Model]) -> str:
    """Change the model if `argument` names one, and say which it is."""
    given = argument.split()
    if given:
        provider = given.pop(0) if given[0] in PROVIDERS else agent.model.provider
        if len(given) > 1:
            raise AgentError(f"{given[0]} is not a provider. They are: {', '.join(PROVIDERS)}.")
        agent.model = choose(replace(agent.settings, provider=provider), given[0] if given else None)
    return f"The model is {agent.model.name}, from {agent.model.provider}."


def review_permissions(agent: Agent, argument: str) -> list[str]:
    """List what the user has allowed, or take back what `argument` names."""
    by_number = {str(number): each for number, each in enumerate(agent.permissions(), 1)}
    if not by_number:
        return ["You have allowed nothing for longer than once."]
    if not argument:
        lines = [f"{number}. {visible(permission)}" for number, permission in by_number.items()]
        return [*lines, "Take one back with /permissions N, or all with /permissions clear."]
    if argument not in by_number and argument not in _ALL:
        raise AgentError(f"/permissions takes a number from 1 to {len(by_number)}, or clear.")
    chosen = list(by_number.values()) if argument in _ALL else [by_number[argument]]
    for permission in chosen:
        agent.revoke(permission)
    return [f"Taken back: {visible(permission)}" for permission in chosen]


async def spending(agent: Agent, usage: Usage) -> list[str]:
    """The context, the tokens and the money."""
    context = await agent.measure_context()
    messages = counted(context.messages, "message")
    lines = [f"Context: about {context.tokens:,} of {context.limit:,} tokens, in {messages}"]
    if context.dearer_above:
        lines.append(f"It is summarised before {context.dearer_above:,} tokens, where the price rises")
    spent = f"{usage.input_tokens:,} in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
    caveat = ", partly estimated" if usage.estimated else ""
    lines.append(f"Since start: {spent}{caveat}")
    if agent.cost is not None:
        lines.append(f"Cost: {dollars(agent.cost)} in this workspace, at list prices")
    if agent.max_cost is not None:
        lines.append(f"Limit: {dollars(agent.max_cost)} in one turn")
    return lines


def dollars(amount: float) -> str:
    """Small amounts get more places, so that they do not look like nothing."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
