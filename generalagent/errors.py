"""Errors whose text is written for the user: what happened, to which thing, and what to do next."""


class AgentError(Exception):
    """The base of every error that is shown without a traceback."""


class SettingsError(AgentError):
    """A setting is missing or has a value that cannot be used."""


class NoModelError(SettingsError):
    """No provider is set up at all."""


class WorkspaceError(AgentError):
    """The workspace is locked, damaged, too new or cannot be written."""


class ModelError(AgentError):
    """The model gave no usable reply.

    If the provider reported the error, `status` is its HTTP status (200 for an error inside a reply that names
    none), `codes` are its code and type in lower case, and `provider_said` is its words, on one line with keys masked.
    """

    status: int | None = None
    codes: frozenset[str] = frozenset()
    provider_said = ""

    def with_advice(self, advice: str) -> "ModelError":
        """The error that ends the attempts: the same facts, with more said."""
        final = ModelError(f"{self} {advice}")
        final.status = self.status
        final.codes = self.codes
        final.provider_said = self.provider_said
        return final


class TransientError(ModelError):
    """A fault that may pass, so the request is worth sending again."""

    def __init__(self, message: str, *, retry_after: float | None = None, retries: int = 4) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.retries = retries


class ContextOverflowError(ModelError):
    """The request was longer than the model's context. `limit` is that length, where the provider said it."""

    def __init__(self, message: str, limit: int | None = None) -> None:
        super().__init__(message)
        self.limit = limit


class NoToolsError(ModelError):
    """The model has no native function calling."""

    def __init__(self, model: str) -> None:
        super().__init__(
            f"{model} has no native function calling. Offer the functions to its Python blocks, with "
            "PythonInterpreter(tools=…), or choose another model."
        )


class ActionError(AgentError):
    """Raised by an interpreter or a tool: the action failed, and the model gets this text as the reason."""


class BusyError(AgentError):
    """The agent is doing something else, which this caller cannot wait for."""


class OutputError(AgentError):
    """The model gave no answer of the type that `output` asked for. `text` is its last answer."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class NotPendingError(AgentError):
    """An answer came for an action that no longer waits for one."""


class NobodyToAskError(AgentError):
    """An action needs approval and there is no terminal to ask on."""


class SandboxError(AgentError):
    def __init__(self, why: str) -> None:
        super().__init__(f"The sandbox cannot start: {why}.")
