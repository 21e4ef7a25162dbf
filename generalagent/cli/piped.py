"""Reads piped input."""

import os
import select
import stat
import sys

from generalagent.cli.options import say
from generalagent.common.fileio import decode
from generalagent.errors import AgentError

LARGEST = 10_000_000


def piped_input(has_prompt: bool) -> str:
    if sys.stdin.isatty():
        return ""
    # A socket is what ssh and many job runners leave on stdin, open and silent for ever.
    is_socket = stat.S_ISSOCK(os.fstat(0).st_mode)
    if has_prompt and not select.select([0], [], [], 0.2 if is_socket else 2)[0]:
        if is_socket:
            return ""
        say("Waiting for piped input. If there is none, add </dev/null.")
    data = sys.stdin.buffer.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise AgentError(f"Piped input is limited to {LARGEST // 10**6} MB. Save it to a file and name that.")
    try:
        return decode(data)[0].replace("\r\n", "\n").strip("\n") if data else ""
    except ValueError as error:
        raise AgentError(f"Cannot use the piped input: {error}. Save it to a file and name that.") from error
