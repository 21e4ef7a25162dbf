"""An editor: the protocol's own client, on the real command's standard input and output."""

import asyncio
import os
import subprocess
import tempfile
import threading
from pathlib import Path

import acp
from acp import schema

from tests.support import COMMAND


def text(words):
    return schema.TextContentBlock(text=words)


def chosen(option_id):
    return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=option_id))


def as_sent(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class Editor:
    """Its methods are sync. The connection has a thread of its own."""

    def __init__(self, *options, env=None):
        self.threads = {}
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115 - closed by __exit__
        self._loop = asyncio.new_event_loop()
        self._runner = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._runner.start()
        self.hello = self.wait(self._start(options, os.environ | (env or {})))

    async def _start(self, options, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        command = [*COMMAND, "acp", *map(str, options)]
        self.process = await asyncio.create_subprocess_exec(*command, env=env, start_new_session=True, **pipes)
        self.connection = acp.connect_to_agent(self, self.process.stdin, self.process.stdout)
        return await self.connection.initialize(protocol_version=acp.PROTOCOL_VERSION)

    def begin(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def wait(self, work):
        return self.begin(work).result(100)

    def new(self, cwd=None, servers=()):
        made = self.wait(self.connection.new_session(cwd=str(cwd or Path.cwd()), mcp_servers=list(servers)))
        return self.thread(made.session_id)

    def load(self, session_id, cwd=None):
        self.thread(session_id).updates.clear()
        self.wait(self.connection.load_session(cwd=str(cwd or Path.cwd()), session_id=session_id, mcp_servers=[]))
        return self.thread(session_id)

    def thread(self, session_id):
        return self.threads.setdefault(session_id, Thread(self, session_id))

    def stderr(self):
        return os.pread(self.errors.fileno(), 10**7, 0).decode()

    async def session_update(self, session_id, update, **rest):
        self.thread(session_id).updates.append(as_sent(update))

    async def request_permission(self, session_id, tool_call, options, **rest):
        """An answer is an option's id, a response, or an error to raise. With none, the question stays open."""
        thread = self.thread(session_id)
        thread.questions.append({**as_sent(tool_call), "options": {each.option_id: each.kind for each in options}})
        if not thread.answers:
            await asyncio.Future()
        answer = thread.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return chosen(answer) if isinstance(answer, str) else answer

    def close_input(self):
        self._loop.call_soon_threadsafe(self.process.stdin.close)

    def quit(self):
        """Close the agent's input, and give its exit code."""
        return self.wait(self._quit())

    async def _quit(self):
        self.process.stdin.close()
        try:
            return await asyncio.wait_for(self.process.wait(), 60)
        finally:
            if self.process.returncode is None:
                self.process.kill()
            await self.connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.quit()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._runner.join()
        self._loop.close()
        self.errors.close()


class Thread:
    """One session. It keeps the updates and the questions since the latest prompt."""

    def __init__(self, editor, session_id):
        self.editor = editor
        self.id = session_id
        self.updates = []
        self.questions = []
        self.answers = []

    def start(self, *blocks, answers=()):
        self.updates = self.of_kind("available_commands_update")
        self.questions = []
        self.answers = list(answers)
        prompt = [text(block) if isinstance(block, str) else block for block in blocks or ["go"]]
        return self.editor.begin(self.editor.connection.prompt(session_id=self.id, prompt=prompt))

    def send(self, *blocks, answers=()):
        """Do a prompt, in which there must be no more questions than `answers`."""
        self.response = self.start(*blocks, answers=[*answers, "reject"]).result(100)
        assert len(self.questions) <= len(answers), (self.said, self.questions)
        return self

    def cancel(self):
        self.editor.wait(self.editor.connection.cancel(session_id=self.id))

    def of_kind(self, kind):
        return [update for update in self.updates if update["sessionUpdate"] == kind]

    def text_of(self, kind):
        return "".join(update["content"].get("text", "") for update in self.of_kind(kind))

    @property
    def said(self):
        return self.text_of("agent_message_chunk")

    @property
    def commands(self):
        lists = self.of_kind("available_commands_update")
        return [each["name"] for each in lists[-1]["availableCommands"]] if lists else []

    @property
    def calls(self):
        """Each as the editor shows it now. An update to one that was never announced is an error."""
        calls = {}
        for update in list(self.updates):
            if update["sessionUpdate"] == "tool_call":
                calls[update["toolCallId"]] = dict(update)
            elif update["sessionUpdate"] == "tool_call_update":
                calls[update["toolCallId"]].update(update)
        return list(calls.values())


def shown(call):
    """All the text in a call or a question."""
    return "\n".join(each["content"].get("text", "") for each in call["content"] if each["type"] == "content")


def diffs(call):
    return [each for each in call["content"] if each["type"] == "diff"]
