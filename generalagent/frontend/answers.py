"""The commands that only need an agent, and answer in lines of text."""

from generalagent.agent import Agent
from generalagent.common.text import counted, visible
from generalagent.errors import AgentError
from generalagent.messages import Usage

_ALL = ("all", "clear", "reset")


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
