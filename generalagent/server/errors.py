"""Turns an error into the status and the message that a client gets."""

import logging
import traceback
from dataclasses import dataclass
from typing import Any

from generalagent.common.masking import Secrets
from generalagent.errors import AgentError, ModelError, SettingsError
from generalagent.tasks.errors import ArgumentError, CompileError, NoSuchTaskError, StaleTaskError, TaskTimeoutError

_log = logging.getLogger("generalagent")
_STATUSES = {
    ArgumentError: 400,
    NoSuchTaskError: 404,
    StaleTaskError: 409,
    CompileError: 422,
    TaskTimeoutError: 504,
    ModelError: 502,
    SettingsError: 503,
}


class HttpError(AgentError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class PublicError:
    """What a client may know about an error."""

    status: int
    message: str
    kind: str

    @property
    def body(self) -> dict[str, Any]:
        """The error in the shape that OpenAI's clients read."""
        return {"error": {"message": self.message, "type": self.kind, "code": self.status}}


def for_client(error: Exception, secrets: Secrets) -> PublicError:
    """Describe an error to a client, and log what the client may not see."""
    if not isinstance(error, AgentError):
        _log.error("A request failed\n%s", secrets.mask("".join(traceback.format_exception(error)).rstrip()))
        error = HttpError(500, "The server had a fault. Its log has the details.")
    message = secrets.mask(str(error))
    if isinstance(error, SettingsError | ModelError):  # these can name the server's own files and endpoints
        _log.error("%s", message)
        message = "The server's model is not set up or gave no reply. Its log has the details."
    return PublicError(_status_of(error), message, type(error).__name__)


def _status_of(error: AgentError) -> int:
    if isinstance(error, HttpError):
        return error.status
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status
    return 500
