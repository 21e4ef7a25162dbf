"""How a task can go wrong. The server turns each kind into a status."""

from generalagent.errors import AgentError


class ProjectError(AgentError):
    """One of the project's own files is missing or wrong."""


class NoSuchTaskError(AgentError):
    """The task does not exist, or is not compiled yet."""


class StaleTaskError(AgentError):
    """The task's description or functions have changed since its code was written."""


class ArgumentError(AgentError):
    """The caller's arguments do not fit the task."""


class CompileError(AgentError):
    """The functions cannot do the task, or the model's code kept failing the checks."""


class TaskFailedError(AgentError):
    """The task ran and failed. `details` is the traceback, which names the server's files: clients never get it."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class TaskTimeoutError(TaskFailedError):
    """The task was stopped at its time limit."""
