"""What a front end can do with the agent's shell: follow its background jobs, and lend it a terminal."""

from typing import TYPE_CHECKING

from generalagent.agent.core import Core
from generalagent.runtime.jobs import Job
from generalagent.runtime.screen import Screen

if TYPE_CHECKING:
    from generalagent.runtime.pty import Lender


class Shell(Core):
    def jobs(self) -> list[Job]:
        """Those that run, and the latest that have ended, as of the last step or `check_jobs`."""
        return self.session.jobs.all

    def jobs_just_ended(self) -> list[Job]:
        """During a turn: those whose end the next step will report."""
        return self.session.jobs.just_ended()

    async def check_jobs(self) -> None:
        """Between turns: have `take_notices` and the model's next request say which jobs have ended."""
        await self.session.jobs.check()

    async def find_jobs(self) -> list[Job]:
        """Between turns: `check_jobs`, and a slower look for those that have left the shell, as with `disown`."""
        await self.check_jobs()
        self.session.jobs.find_detached()
        return self.jobs()

    def job_output(self, number: int) -> str:
        """The end of what a job has printed. Jobs that one block started share their output."""
        screen = Screen()
        return self.session.secrets.mask(screen.feed(self.session.jobs.output(number)) + screen.finish())

    async def stop_job(self, number: int) -> None:
        await self.session.jobs.stop(number)

    def lend_terminal_with(self, lender: "Lender | None") -> None:
        """Let `run_command`, and blocks marked `terminal`, have the user's terminal."""
        self.session.lender = lender
