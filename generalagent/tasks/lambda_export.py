"""Adds to an export what AWS Lambda needs: a handler, an image, a SAM template and the commands that deploy it.

The image is the export's own with a few more steps, so it has whatever the project's language needs.
"""

import itertools
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from generalagent import prompts
from generalagent.common.text import listed
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.project import TEMPLATES, Project

_LONGEST_CALL = 900  # seconds, which is Lambda's own limit
_HEADROOM = 30  # seconds for starting and answering, so that a task meets its own limit first
LONGEST_TASK = _LONGEST_CALL - _HEADROOM
_MEMORY_MB = 2048  # a whole processor, and room for a task's largest result in both processes
_MOST_PARAMETERS = 200  # in one CloudFormation template
_TOKEN = "GENERALAGENT_TOKEN"
_FOR_THE_MODEL = (
    "OPENAI_API_KEY",
    "OPENAI_API_BASE",
    "OPENAI_API_MODEL",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_MODEL",
    "AZURE_OPENAI_API_KEY",
    "AZURE_OPENAI_ENDPOINT",
    "AZURE_OPENAI_DEPLOYMENT",
)
_VARIABLE = re.compile(r"[A-Za-z][A-Za-z0-9_]{1,199}")
# Lambda refuses a function that sets one of its own variables.
_RESERVED = re.compile(
    r"_HANDLER|_X_AMZN_TRACE_ID|LAMBDA_(TASK_ROOT|RUNTIME_DIR)|AWS_LAMBDA_\w+"
    r"|AWS_(REGION|DEFAULT_REGION|EXECUTION_ENV|ACCESS_KEY|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)"
)
_OF_THIS_MACHINE = ("PATH", "HOME", "TMPDIR", "VIRTUAL_ENV", "PYTHON_CMD", "JS_CMD", "AWS_PROFILE")
_IGNORED = ".aws-sam/\nsamconfig.toml\n"


@dataclass(frozen=True)
class _Parameter:
    """A parameter of the template, and the variable that the function gets it in."""

    name: str
    variable: str
    is_required: bool


def add_lambda_files(project: Project, draft: Path) -> None:
    """Add them to an export that is otherwise whole."""
    variables = project.environment()
    not_passed = [name for name in variables if _RESERVED.fullmatch(name) or name in _OF_THIS_MACHINE]
    own = {name: value for name, value in variables.items() if name not in (*not_passed, _TOKEN)}
    values = {
        "parameters": _parameters_for(own),
        "not_passed": not_passed,
        "stack": _stack_name(project.folder.name),
        "timeout": math.ceil(min(project.options.timeout, LONGEST_TASK)) + _HEADROOM,
        "memory": _MEMORY_MB,
    }

    def rendered(name: str) -> str:
        return prompts.template(_template(name)).render(values) + "\n"

    _append(draft / "handler.py", _template("lambda-handler.py.txt"))
    _append(draft / "template.yaml", rendered("lambda-template.yaml.j2"))
    _append(draft / "Dockerfile.lambda", (draft / "Dockerfile").read_text() + _template("lambda-Dockerfile"))
    _append(draft / "README.md", rendered("lambda-README.md.j2"))
    _append(draft / ".gitignore", _IGNORED)
    _append(draft / ".dockerignore", _IGNORED)


def _template(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def _append(path: Path, text: str) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def _parameters_for(variables: dict[str, str]) -> list[_Parameter]:
    """Give one for each of the project's variables, and for each setting of a model. The token has its own."""
    unusable = [name for name in variables if not _VARIABLE.fullmatch(name)]
    if unusable:
        raise ProjectError(
            f"Nothing was exported, as Lambda cannot have these variables of .env: {listed(unusable)}. "
            "Name each with 2 to 200 letters, digits and _, a letter first."
        )
    wanted = dict.fromkeys([*variables, *_FOR_THE_MODEL])
    if len(wanted) >= _MOST_PARAMETERS:
        raise ProjectError(
            f"Nothing was exported, as .env has {len(variables)} variables, and with the token and the model's "
            f"settings a template can take {_MOST_PARAMETERS}. Move those that are no secret to a file in data/."
        )
    parameters: dict[str, _Parameter] = {}
    for variable in wanted:
        name = _parameter_name(variable, taken=parameters)
        is_required = bool(variables.get(variable)) and variable not in _FOR_THE_MODEL
        parameters[name] = _Parameter(name, variable, is_required)
    return list(parameters.values())


def _parameter_name(variable: str, taken: Collection[str]) -> str:
    """It can have only letters and digits. The prefix keeps it apart from the template's other names."""
    prefix = "" if variable in _FOR_THE_MODEL else "Env"
    name = prefix + variable.title().replace("_", "")
    numbered = (f"{name}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _stack_name(folder_name: str) -> str:
    """It can have only letters, digits and hyphens, and starts with a letter."""
    words = re.findall(r"[a-z0-9]+", folder_name.lower()[:40])
    return "-".join(["agent", *words])
