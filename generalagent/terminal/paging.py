"""`/output`: shows the whole of an action's output, in the user's pager if it is long."""

import os
import shutil
import signal
import subprocess

from generalagent.common.text import printable
from generalagent.errors import AgentError
from generalagent.runtime.exposure import pin_program_in, programs_path
from generalagent.terminal.conversation import Conversation


def page_output(chat: Conversation, argument: str) -> None:
    if argument and not (argument.isdecimal() and int(argument)):
        raise AgentError("/output takes a number, such as 2 for the output before the last, or nothing.")
    output = chat.agent.history.output(back=int(argument or 1))
    if output is None:
        raise AgentError("No action has given that output.")
    page_text(chat, output)


def page_text(chat: Conversation, output: str) -> None:
    pin_program_in("PAGER")
    path = programs_path()
    pager = os.environ.get("PAGER") or shutil.which("less", path=path) or shutil.which("more", path=path)
    fits = output.count("\n") + len(output) // chat.page.width < chat.page.height - 2
    if fits or not (pager and chat.page.is_live) or not _paged(printable(output) + "\n", pager):
        chat.page.line(output)


def _paged(text: str, pager: str) -> bool:
    """False if the pager could not be started. Ctrl-C is the pager's meanwhile."""
    before = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        return subprocess.run(pager, shell=True, input=text.encode(), check=False).returncode not in (126, 127)
    finally:
        signal.signal(signal.SIGINT, before)
