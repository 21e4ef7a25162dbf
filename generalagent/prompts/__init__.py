"""The prompts, as jinja2 templates."""

from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


def source(name: str) -> str:
    return Path(__file__).with_name(f"{name}.j2").read_text(encoding="utf-8")


@cache
def template(text: str) -> "jinja2.Template":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(text)


@cache
def _named(name: str) -> "jinja2.Template":
    return template(source(name))


@cache
def constant(name: str, /, **values: Hashable) -> str:
    """Render a prompt only once. This is for the parts of the system prompt, which every step asks for."""
    return render(name, **values)


def render(name: str, /, **values: object) -> str:
    return _named(name).render(values).strip()
