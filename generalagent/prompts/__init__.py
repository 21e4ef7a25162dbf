"""The prompts, as jinja2 templates."""

from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


@cache
def source(name: str) -> str:
    return Path(__file__).with_name(f"{name}.j2").read_text(encoding="utf-8")


@cache
def template(text: str) -> "jinja2.Template":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(text)


@cache
def constant(name: str, /, **values: Hashable) -> str:
    """Render a prompt only once. This is for the parts of the system prompt, which every step asks for."""
    return render(name, **values)


def render(name: str, /, **values: object) -> str:
    text = source(name)
    is_plain = "{" not in text  # compiling a template takes longer than a step
    return (text if is_plain else template(text).render(values)).strip()
