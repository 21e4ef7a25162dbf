"""AppleScript: blocks that run through `osascript`."""

import asyncio
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from typing import IO

from generalagent import prompts
from generalagent.blocks.fences import Block
from generalagent.errors import ActionError
from generalagent.interpreter.code import CodeInterpreter, code_template
from generalagent.messages import Message
from generalagent.runtime.capture import Tail
from generalagent.runtime.pipes import OutputPipe
from generalagent.runtime.processes import describe_exit

# The text of osascript's errors is localised, so they are known by number.
_PERMISSIONS = {"-1743": "Automation", "-1719": "Accessibility", "-25211": "Accessibility", "1002": "Accessibility"}


class AppleScriptInterpreter(CodeInterpreter):
    name = "applescript"
    tags = ("applescript",)
    language = "applescript"
    match_template = code_template(tags)

    @cached_property
    def _available(self) -> bool:
        return shutil.which("osascript") is not None

    def prompt(self, messages: Sequence[Message]) -> str | None:
        return prompts.plain("applescript", opening=self.opening) if self._available else None

    def match(self, string: str) -> bool:
        return self._available

    async def parse(self, string: str) -> tuple[str, bool]:
        tail = Tail()
        with (
            tempfile.TemporaryFile() as script,
            closing(OutputPipe(lasting=False)) as output,
            output.streaming(tail.write),
        ):
            script.write(Block.parse(string).body.encode())
            script.seek(0)
            status = await self._run(script, output)
        if status:
            raise ActionError(f"osascript {describe_exit(status)}.{_advice(tail.text)}")
        return "", False

    async def _run(self, script: IO[bytes], output: OutputPipe) -> int:
        """Give osascript's exit status. If this is cancelled, end it and what it has started."""
        family = self.session.family
        census = family.census()
        child = family.spawn(
            ["osascript", "-"],
            self.session.secrets.scrub(os.environ),
            cwd=self.session.cwd,
            stdin=script,
            stdout=output.writer,
            stderr=output.writer,
        )
        try:
            while child.poll() is None:
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            child.kill()
            family.end_since(census)
            raise
        return child.returncode


def _advice(output: str) -> str:
    """What the user can do, if the output ends with the number of a permission's error."""
    error = re.search(r"\((?P<number>-?\d+)\)\s*$", output)
    if not error or error["number"] not in _PERMISSIONS:
        return ""
    return (
        " macOS has probably denied a permission. The user can allow their terminal application under "
        f"System Settings > Privacy & Security > {_PERMISSIONS[error['number']]}."
    )
