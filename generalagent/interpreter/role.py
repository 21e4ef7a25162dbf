"""Role: the start of the system prompt."""

import datetime
import os
from collections.abc import Sequence
from typing import Self

from generalagent import prompts
from generalagent.errors import SettingsError
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message


class RoleInterpreter(Interpreter):
    """`system_prompt` is a jinja2 template that can use `now` and `os_version`.

    With `whole`, it is the entire system prompt, and the other interpreters add nothing.
    """

    system_prompt: str | None = None
    whole = False
    _literal: str | None = None

    def __init__(self, system_prompt: str | None = None, *, whole: bool = False) -> None:
        if system_prompt is not None:
            self.system_prompt = system_prompt
        self.whole = whole or self.whole

    @classmethod
    def literal(cls, text: str, *, whole: bool = False) -> Self:
        """A role that is no template, for text that may hold braces of its own."""
        role = cls(whole=whole)
        role._literal = text
        return role

    def prompt(self, messages: Sequence[Message]) -> str:
        if self._literal is not None:
            return self._literal
        system = os.uname()
        # Only the date, so that the prompt's bytes, and with them the provider's cache, last all day.
        values = {
            "now": datetime.date.today().isoformat(),
            "os_version": f"{system.sysname.replace('Darwin', 'macOS, Darwin')} {system.release}",
        }
        if self.system_prompt is None:
            return prompts.plain("role", **values)
        from jinja2 import TemplateError

        try:
            return prompts.template(self.system_prompt).render(values).strip()
        except TemplateError as error:
            raise SettingsError(
                f"The system prompt is not a valid jinja2 template: {error}. It can use now and os_version; "
                "put other braces between {% raw %} and {% endraw %}."
            ) from error
