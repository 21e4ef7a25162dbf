"""Shell: blocks that run in one persistent bash."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from generalagent import prompts
from generalagent.blocks.fences import SHELL_TAGS, Block
from generalagent.common.text import listed
from generalagent.errors import ActionError
from generalagent.interpreter.base import Confined
from generalagent.interpreter.code import CodeInterpreter, code_template
from generalagent.interpreter.one_python import chosen_python, describe_python
from generalagent.messages import Message
from generalagent.runtime import inline
from generalagent.runtime.capture import Tail
from generalagent.runtime.jobs import Job
from generalagent.runtime.processes import describe_exit

if TYPE_CHECKING:
    from generalagent.runtime.bash import Bash, BashResult
    from generalagent.runtime.pty import Lender

_READS_INPUT = r"(?m)(?:^|[;&]|\bthen )\s*(?:cat(?: -)?\s*(?:>[^<\n]*)?|read\b[^<;\n]*)(?:$|[;&|])"
_WANTED_INPUT = r"(?i)/dev/tty|\btty\b|terminal (is required|prompts)|EOFError|password|\[y/n\]"
_NO_INPUT = "Blocks have no terminal and no input. Pass input by a flag, a pipe or a file, or ask the user."
_HAND_OVER = "To have the user type, write `terminal` after `run`."
_NO_TERMINAL = "There is no terminal to hand this to, so it did not run. Do without input, or ask the user to run it."


class ShellInterpreter(CodeInterpreter):
    name = "shell"
    tags = SHELL_TAGS
    language = "bash"
    match_template = code_template(tags)
    flags = ("outside", "terminal")
    works_in_folder = True
    _made: "Bash | None" = None

    @property
    def _bash(self) -> "Bash":
        """Loaded at the first block, or with a saved state."""
        if self._made is None:
            from generalagent.runtime.bash import Bash

            session = self.session
            self._made = Bash(session.family, session.secrets, session.jobs, partial(chosen_python, session))
        return self._made

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("shell", opening=self.opening)

    def surroundings(self) -> str:
        return f"{describe_python(self.session)}\nIn the shell, `python` and `pip` are this Python's."

    def confinement(self, string: str) -> Confined:
        """A subclass's own `parse` runs in the host."""
        if self._goes_outside(string):
            return "outside"
        return "inside" if type(self).parse is ShellInterpreter.parse else "host"

    def needs_user(self, string: str) -> bool:
        return "terminal" in self.options_of(string)

    def preview(self, string: str) -> tuple[str, str]:
        self._lender_for(string)
        return super().preview(string)

    async def parse(self, string: str) -> tuple[str, bool]:
        lender = self._lender_for(string)
        with inline.clock_stopped() if lender else nullcontext():
            return await self._run(string, lender), False

    def _lender_for(self, string: str) -> "Lender | None":
        if not self.needs_user(string):
            return None
        if self.session.lender is None:
            raise ActionError(_NO_TERMINAL)
        return self.session.lender

    async def _run(self, string: str, lender: "Lender | None") -> str:
        code = Block.parse(string).body
        if self._goes_outside(string):
            from generalagent.runtime.sandbox.outside import run_outside

            assert self.session.sandbox
            await run_outside(code, self.session.cwd, self.session.family, self.session.sandbox, lender)
            return ""
        bash = self._bash
        tail = Tail()
        withheld = list(bash.withheld)
        typed = list(bash.typed.names)
        try:
            result = await bash.run(code, self.session.cwd, tail.write, lender)
        finally:
            self.session.move_to(bash.cwd or self.session.cwd)
            self._report_new_losses(withheld, typed)
        self._report_jobs(result.started, is_users=lender is not None)
        failed_for_want_of_input = result.status and (re.search(_WANTED_INPUT, tail.text) or "/dev/tty" in code)
        wanted_input = re.search(_READS_INPUT, code) or failed_for_want_of_input or result.wanted_terminal
        advice = ""
        if wanted_input and not lender:
            advice = f"{_NO_INPUT} {_HAND_OVER}" if self.session.lender else _NO_INPUT
        report = "\n".join(filter(None, [_how_it_ended(result), advice]))
        if result.status:
            raise ActionError(report)
        return report

    def _goes_outside(self, string: str) -> bool:
        """With no sandbox, it is a block like any other."""
        return "outside" in self.options_of(string) and self.session.sandbox is not None

    def _report_new_losses(self, withheld: list[str], typed: list[str]) -> None:
        new = [name for name in self._bash.withheld if name not in withheld]
        if new:
            self.session.tell(f"These cannot be saved from the shell, because they hold an API key: {listed(new)}.")
        new = [name for name in self._bash.typed.names if name not in typed]
        if new:
            self.session.tell(f"These are not saved from the shell, because they hold what was typed: {listed(new)}.")

    def _report_jobs(self, started: Sequence[Job], is_users: bool) -> None:
        running = [f"{job.number} ({job.command}; pid {job.pid})" for job in started if job.state == "running"]
        if running:
            text = f"These background jobs cannot be saved, and end with the agent: {listed(running)}."
            self.session.tell(text, warning=not is_users)
        for job in started:
            if job.state == "suspended":
                self.session.tell(f"Job {job} is suspended. The user can bring it back with !fg.", warning=False)

    def status(self) -> str | None:
        if self._made is None:
            return None
        names = [name for section in ("variables", "functions") for name in self._bash.state.get(section, ())]
        return f"Shell variables and functions: {listed(names)}" if names else None

    def variable_lines(self) -> list[str]:
        status = self.status()
        return [status] if status else []

    def save_state(self) -> Any:
        if self._made is None:
            return self.session.anchored({"withheld": []})
        return self.session.anchored({**self._bash.state, "withheld": self._bash.withheld})

    def load_state(self, state: Any) -> None:
        sections = self.session.rebased(state)
        withheld = sections.pop("withheld", None)
        if withheld:
            self.session.tell(f"Not kept from the shell, because they hold an API key: {listed(withheld)}.")
        self._bash.withheld = []
        self._bash.restore(sections)

    def close(self) -> None:
        if self._made:
            self._made.close()
        self._made = None


def _how_it_ended(result: "BashResult") -> str:
    if not result.ended_shell:
        return f"Exit status {result.status}." if result.status else ""
    kept = "" if result.state_kept else " as they were before this block"
    return (
        f"The shell {describe_exit(result.status)}. The next block gets a new one, "
        f"with the directory, variables and functions{kept}. The job table is lost."
    )
