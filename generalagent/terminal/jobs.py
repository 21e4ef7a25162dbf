"""Background jobs in the chat: `/jobs`, and saying when they end."""

import asyncio
import re
import time

from generalagent.agent import Job
from generalagent.common.text import one_line
from generalagent.errors import AgentError
from generalagent.events.types import Event
from generalagent.terminal.conversation import Conversation
from generalagent.terminal.editor import Editor
from generalagent.terminal.paging import page_text
from generalagent.terminal.remarks import show_remark

_BETWEEN_LOOKS = 0.2  # seconds
_ARGUMENT = re.compile(r"(?P<stop>(?:stop|kill) +)?(?:show +)?%?(?P<number>\d{1,9})|(?:stop|kill) +all")


async def review_jobs(chat: Conversation, argument: str) -> None:
    agent = chat.agent
    asked = _ARGUMENT.fullmatch(argument)
    await agent.find_jobs()
    if not argument:
        _list(chat)
    elif asked is None:
        raise AgentError("Write /jobs to list them, /jobs 1 to see the output of one, /jobs stop 1, or /jobs stop all.")
    elif asked["number"] is None:
        for job in agent.jobs():
            if not job.is_over:
                await agent.stop_job(job.number)
    elif asked["stop"]:
        await agent.stop_job(int(asked["number"]))
    else:
        output = agent.job_output(int(asked["number"]))
        page_text(chat, output.strip("\n") or "None of its output has come here.")


async def report_endings(chat: Conversation, editor: Editor) -> None:
    """Runs beside the prompt. The line that is being typed is drawn again under what is said."""
    notices: list[Event] = []

    def show() -> None:
        while notices:
            show_remark(notices.pop(0), chat.page)
        chat.page.gap()
        chat.page.flush()

    while not all(job.is_over for job in chat.agent.jobs()):
        await asyncio.sleep(_BETWEEN_LOOKS)
        await chat.agent.check_jobs()
        notices += chat.agent.take_notices()
        if notices:
            await asyncio.shield(editor.interject(show))


def _list(chat: Conversation) -> None:
    jobs = chat.agent.jobs()
    if not jobs:
        chat.page.line("There are no background jobs.")
        return
    for job in jobs:
        start = f"{job.number:>2}  {_state(job):<16} "
        chat.page.line(start + one_line(job.command, max(chat.page.width - len(start) - 1, 10)))
    chat.page.line("/jobs N shows its output, and /jobs stop N stops it.", "dim")


def _state(job: Job) -> str:
    if job.state == "running":
        minutes, seconds = divmod(int(time.time() - job.began), 60)
        return f"running {minutes}:{seconds:02}"
    return job.state if job.status is None else f"ended, status {job.status}"
