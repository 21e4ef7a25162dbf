"""Indexes documents and asks about them, as a user does."""

from tests.support import turn


def read(agent, *lines, **options):
    """Send a `read` block, and give its report."""
    return turn(agent, text="```read\n" + "\n".join(lines) + "\n```", **options).text


def found(agent, question):
    """The passages that go to the model with a question."""
    turn(agent, "ok", text=question)
    messages = agent.model.requests[-1].messages
    return next(message.attached for message in reversed(messages) if message.content == question)
