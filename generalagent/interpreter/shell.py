"""Shell: blocks that run in one persistent bash."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from generalagent import prompts
from generalagent.blocks.fences import SHELL_TAGS, Block
from generalagent.common.text import listed
from generalagent.errors import ActionError
from generalagent.interpreter.base import Confined
from generalagent.interpreter.code import CodeInterpreter, code_template
from generalagent.interpreter.one_python import chosen_python, describe_python
from generalagent.messages import Message
from generalagent.runtime.bash import Bash, BashResult
from generalagent.runtime.capture import Tail
from generalagent.runtime.processes import describe_exit

_READS_INPUT = re.compile(
    r"(?:^|[;&]|\bthen )\s*(?:cat(?: -)?\s*(?:>[^<\n]*)?|read\b[^<;\n]*)(?:$|[;&|])", re.MULTILINE
)
_WANTED_INPUT = re.compile(r"/dev/tty|\btty\b|terminal (is required|prompts)|EOFError|password|\[y/n\]", re.IGNORECASE)
_NO_INPUT = "Blocks have no terminal and no input. Pass input by a flag, a pipe or a file, or ask the user."


class ShellInterpreter(CodeInterpreter):
    name = "shell"
    tags = SHELL_TAGS
    language = "bash"
    match_template = code_template(tags)
    flags = ("outside",)
    works_in_folder = True

    @cached_property
    def _bash(self) -> Bash:
        return Bash(self.session.family, self.session.secrets, partial(chosen_python, self.session))

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("shell", opening=self.opening)

    def surroundings(self) -> str:
        return f"{describe_python(self.session)}\nIn the shell, `python` and `pip` are this Python's."

    def confinement(self, string: str) -> Confined:
        """A subclass's own `parse` runs in the host."""
        if self._goes_outside(string):
            return "outside"
        return "inside" if type(self).parse is ShellInterpreter.parse else "host"

    async def parse(self, string: str) -> tuple[str, bool]:
        code = Block.parse(string).body
        if self._goes_outside(string):
            from generalagent.runtime.sandbox.outside import run_outside

            assert self.session.sandbox
            await run_outside(code, self.session.cwd, self.session.family, self.session.sandbox)
            return "", False
        bash = self._bash
        tail = Tail()
        withheld = list(bash.withheld)
        jobs = list(bash.jobs)
        try:
            result = await bash.run(code, self.session.cwd, tail.write)
        finally:
            self.session.move_to(bash.cwd or self.session.cwd)
            self._report_new_losses(withheld, jobs)
        failed_for_want_of_input = result.status and _WANTED_INPUT.search(tail.text)
        advice = _NO_INPUT if _READS_INPUT.search(code) or failed_for_want_of_input else ""
        report = "\n".join(filter(None, [_how_it_ended(result), advice]))
        if result.status:
            raise ActionError(report)
        return report, False

    def _goes_outside(self, string: str) -> bool:
        """With no sandbox, it is a block like any other."""
        return "outside" in self.options_of(string) and self.session.sandbox is not None

    def _report_new_losses(self, withheld: list[str], jobs: list[str]) -> None:
        new = [name for name in self._bash.withheld if name not in withheld]
        if new:
            self.session.tell(f"These cannot be saved from the shell, because they hold an API key: {listed(new)}.")
        started = [job for job in self._bash.jobs if job not in jobs]
        if started:
            self.session.tell(f"These background jobs cannot be saved, and end with the agent: {listed(started)}.")

    def status(self) -> str | None:
        names = [name for section in ("variables", "functions") for name in self._bash.state.get(section, ())]
        return f"Shell variables and functions: {listed(names)}" if names else None

    def variable_lines(self) -> list[str]:
        status = self.status()
        return [status] if status else []

    def save_state(self) -> Any:
        return self.session.anchored({**self._bash.state, "withheld": self._bash.withheld})

    def load_state(self, state: Any) -> None:
        sections = self.session.rebased(state)
        withheld = sections.pop("withheld", None)
        if withheld:
            self.session.tell(f"Not kept from the shell, because they hold an API key: {listed(withheld)}.")
        self._bash.withheld = []
        self._bash.restore(sections)

    def close(self) -> None:
        self._bash.close()
        del self._bash


def _how_it_ended(result: BashResult) -> str:
    if not result.ended_shell:
        return f"Exit status {result.status}." if result.status else ""
    kept = "" if result.state_kept else " as they were before this block"
    return (
        f"The shell {describe_exit(result.status)}. The next block gets a new one, "
        f"with the directory, variables and functions{kept}. The job table is lost."
    )
