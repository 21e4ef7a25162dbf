"""Writes `file edit` blocks, and makes agents that record what they ask."""

from tests.support import make_agent


def edit(search, replacement, name="a.txt"):
    return f"```file edit {name}\n<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n```"


def asking(answer=True):
    """An agent whose user always gives `answer`, and the list of the actions that it asks about."""
    asked = []

    def approve(action):
        asked.append(action)
        return answer

    return make_agent(approve=approve), asked
