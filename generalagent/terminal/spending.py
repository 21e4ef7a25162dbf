"""What `/tokens` shows: the context, the tokens and the money."""

from generalagent.common.text import counted
from generalagent.terminal.conversation import Conversation, dollars


async def show_spending(chat: Conversation) -> None:
    context = await chat.agent.measure_context()
    messages = counted(context.messages, "message")
    chat.page.line(f"Context: about {context.tokens:,} of {context.limit:,} tokens, in {messages}")
    if context.dearer_above:
        chat.page.line(f"It is summarised before {context.dearer_above:,} tokens, where the price rises")
    usage = chat.usage
    spent = f"{usage.input_tokens:,} in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
    caveat = ", partly estimated" if usage.estimated else ""
    chat.page.line(f"Since start: {spent}{caveat}")
    if chat.agent.cost is not None:
        chat.page.line(f"Cost: {dollars(chat.agent.cost)} in this workspace, at list prices")
    if chat.agent.max_cost is not None:
        chat.page.line(f"Limit: {dollars(chat.agent.max_cost)} in one turn")
