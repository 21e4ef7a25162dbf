"""The prompts. A `.j2` file is a jinja2 template.

The parts of the system prompt are `.txt` files, with at most some `{names}` to fill in. Every run needs them, and
importing jinja2 would add a twentieth to a short one.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


def plain(name: str, /, **values: str) -> str:
    return _source(f"{name}.txt").format(**values).strip()


def render(name: str, /, **values: object) -> str:
    return template(_source(f"{name}.j2")).render(values).strip()


@cache
def template(text: str) -> "jinja2.Template":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(text)


@cache
def _source(file: str) -> str:
    return Path(__file__).with_name(file).read_text(encoding="utf-8")
