"""Tells a `/command` or a `!command` from a message, by its look."""

import re

SLASH_WORD = re.compile(r"/[a-z][a-z0-9-]*(?!\S)")
SHELL_COMMAND = re.compile(r"!\s*[^\s!\[]")


def is_command(text: str) -> bool:
    """Whether it may be one. A path such as /tmp looks the same."""
    return bool(SLASH_WORD.match(text) or SHELL_COMMAND.match(text))
