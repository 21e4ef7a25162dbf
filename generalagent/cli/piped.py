"""Reads piped input."""

import os
import select
import stat
import sys

from generalagent.cli.options import say
from generalagent.common.encoding import decode
from generalagent.errors import AgentError

LARGEST = 10_000_000  # bytes
_WAIT_FOR_SOCKET = 0.2  # seconds
_WAIT_FOR_PIPE = 2


def piped_input(has_prompt: bool) -> str:
    if sys.stdin.isatty():
        return ""
    if has_prompt:
        # A socket is what ssh and many job runners leave on stdin, open and silent for ever.
        is_socket = stat.S_ISSOCK(os.fstat(0).st_mode)
        if is_socket and _is_silent_for(_WAIT_FOR_SOCKET):
            return ""
        if _is_silent_for(_WAIT_FOR_PIPE):
            say("Waiting for piped input. If there is none, add </dev/null.")
    data = sys.stdin.buffer.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise AgentError(f"Piped input is limited to {LARGEST // 10**6} MB. Save it to a file and name that.")
    if not data:
        return ""
    try:
        decoded = decode(data)
    except ValueError as error:
        raise AgentError(f"Cannot use the piped input: {error}. Save it to a file and name that.") from error
    text = decoded.text.replace("\r\n", "\n").strip("\n")
    if not decoded.is_guess:
        return text
    guess = f"The piped input is not valid UTF-8, and was read as {decoded.encoding}, which is a guess."
    say(f"{guess} If it is wrong, pipe the input through iconv.")
    return f"{text}\n[{guess}]"


def _is_silent_for(seconds: float) -> bool:
    readable, _, _ = select.select([0], [], [], seconds)
    return not readable
