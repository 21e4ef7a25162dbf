"""AppleScript: blocks that run through `osascript`."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from functools import cached_property

from generalagent import prompts
from generalagent.blocks.fences import Block
from generalagent.errors import ActionError
from generalagent.interpreter.code import CodeInterpreter, code_template
from generalagent.messages import Message
from generalagent.runtime.capture import Tail
from generalagent.runtime.exposure import programs_path
from generalagent.runtime.once import run_once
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
        return shutil.which("osascript", path=programs_path()) is not None

    def prompt(self, messages: Sequence[Message]) -> str | None:
        return prompts.plain("applescript", opening=self.opening) if self._available else None

    def match(self, string: str) -> bool:
        return self._available

    async def parse(self, string: str) -> tuple[str, bool]:
        tail = Tail()
        session = self.session
        with tempfile.TemporaryFile() as script:
            script.write(Block.parse(string).body.encode())
            script.seek(0)
            environment = session.secrets.scrub(os.environ)
            status = await run_once(
                session.family,
                [shutil.which("osascript", path=programs_path()) or "/usr/bin/osascript", "-"],
                environment,
                session.cwd,
                script,
                tail.write,
            )
        if status:
            raise ActionError(f"osascript {describe_exit(status)}.{_advice(tail.text)}")
        return "", False


def _advice(output: str) -> str:
    """What the user can do, if the output ends with the number of a permission's error."""
    error = re.search(r"\((?P<number>-?\d+)\)\s*$", output)
    if not error or error["number"] not in _PERMISSIONS:
        return ""
    return (
        " macOS has probably denied a permission. The user can allow their terminal application under "
        f"System Settings > Privacy & Security > {_PERMISSIONS[error['number']]}."
    )
