"""Shell: blocks that run in one persistent bash."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from generalagent import prompts
from generalagent.blocks.fences import SHELL_TAGS, Block, template_for
from generalagent.common.text import listed
from generalagent.errors import ActionError
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message
from generalagent.runtime.bash import Shell
from generalagent.runtime.capture import Tail
from generalagent.runtime.processes import describe_exit

_READS_INPUT = re.compile(
    r"(?:^|[;&]|\bthen )\s*(?:cat(?: -)?\s*(?:>[^<\n]*)?|read\b[^<;\n]*)(?:$|[;&|])", re.MULTILINE
)
_WANTED_INPUT = re.compile(r"/dev/tty|\btty\b|terminal (is required|prompts)|EOFError|password|\[y/n\]", re.IGNORECASE)
_NO_INPUT = "Blocks have no terminal and no input. Pass input by a flag, a pipe or a file, or ask the user."


class ShellInterpreter(Interpreter):
    name = "shell"
    match_template = template_for("|".join(SHELL_TAGS))

    @cached_property
    def _shell(self) -> Shell:
        return Shell(self.session.family, self.session.secrets)

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.constant("shell")

    def preview(self, string: str) -> tuple[str, str]:
        return Block.parse(string).body.rstrip("\n"), "bash"

    async def parse(self, string: str) -> tuple[str, bool]:
        code, shell, tail = Block.parse(string).body, self._shell, Tail()
        withheld = list(shell.withheld)
        jobs = list(shell.jobs)
        try:
            outcome = await shell.run(code, self.session.cwd, tail.write)
        finally:
            self.session.cwd = shell.cwd or self.session.cwd
            self._report_new_losses(withheld, jobs)
        report = [f"Exit status {outcome.status}."] if outcome.status else []
        if outcome.ended_shell:
            kept = "" if outcome.state_kept else " as they were before this block"
            report = [
                f"The shell {describe_exit(outcome.status)}. The next block gets a new one, "
                f"with the directory, variables and functions{kept}. The job table is lost."
            ]
        if _READS_INPUT.search(code) or (outcome.status and _WANTED_INPUT.search(tail.text)):
            report.append(_NO_INPUT)
        if outcome.status:
            raise ActionError("\n".join(report))
        return "\n".join(report), False

    def _report_new_losses(self, withheld: list[str], jobs: list[str]) -> None:
        new = [name for name in self._shell.withheld if name not in withheld]
        if new:
            self.session.tell(f"These cannot be saved from the shell, because they hold an API key: {listed(new)}.")
        started = [job for job in self._shell.jobs if job not in jobs]
        if started:
            self.session.tell(f"These background jobs cannot be saved, and end with the agent: {listed(started)}.")

    def status(self) -> str | None:
        names = [name for section in ("variables", "functions") for name in self._shell.state.get(section, ())]
        return f"Shell variables and functions: {listed(names)}" if names else None

    def inventory(self) -> list[str]:
        status = self.status()
        return [status] if status else []

    def save_state(self) -> Any:
        return self.session.anchored({**self._shell.state, "withheld": self._shell.withheld})

    def load_state(self, state: Any) -> None:
        if withheld := state.get("withheld"):
            self.session.tell(f"Not kept from the shell, because they hold an API key: {listed(withheld)}.")
        self._shell.withheld = []
        self._shell.restore(
            {section: names for section, names in self.session.rebased(state).items() if section != "withheld"}
        )

    def close(self) -> None:
        self._shell.close()
        del self._shell
