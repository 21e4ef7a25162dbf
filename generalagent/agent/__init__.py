"""Agent: all that a program or a front end can do, with a file for each subject. The work itself is done in `loop/`."""

from generalagent.agent.facts import Facts
from generalagent.agent.going_back import GoingBack
from generalagent.agent.later import Later
from generalagent.agent.outlines import Outlines
from generalagent.agent.permissions import Permissions
from generalagent.agent.shell import Shell
from generalagent.agent.skills import Skills
from generalagent.agent.variables import Variables
from generalagent.runtime.jobs import Job

__all__ = ["Agent", "Job"]


class Agent(Later, Skills, Variables, GoingBack, Facts, Outlines, Permissions, Shell):
    """A conversation with a model that acts through interpreters and tools. `docs/library.md` has the options."""
