"""Front ends use Agent's public methods and the events. These tests read their source."""

import ast
import re

import pytest

from tests.support import REPOSITORY

PACKAGE = REPOSITORY / "generalagent"
FILES = sorted(
    str(path.relative_to(PACKAGE))
    for folder in ("terminal", "cli", "server", "frontend", "acp")
    for path in (PACKAGE / folder).rglob("*.py")
)
INSIDE_THE_AGENT = {"workspace", "session", "interpreters"}
TAGS = {"python", "shell", "applescript", "file", "plan", "ask", "retrieve"}
# It has to work on a workspace that no Agent could open.
READ_WITHOUT_AN_AGENT = {"cli/forget.py"}
_INTERNALS = re.compile(r"generalagent\.(loop|interpreter\.session|workspace\.workspace)\b")
_STORAGE = re.compile(r"generalagent\.workspace\.(database|log|blobs|files)\b")


def nodes_of(source, kinds):
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)]


def reaches(source):
    """Find the uses of an agent's parts. An `options.workspace` is only the folder that the user named."""
    found = []
    for node in nodes_of(source, ast.Attribute):
        owner = ast.unparse(node.value)
        is_a_part = node.attr in INSIDE_THE_AGENT and not owner.endswith("options")
        is_private = node.attr.startswith("_") and owner.endswith("agent")
        if is_a_part or is_private:
            found.append(ast.unparse(node))
    return found


def imports(source, pattern):
    names = [alias.name for node in nodes_of(source, ast.Import) for alias in node.names]
    names += [f"{node.module}.{alias.name}" for node in nodes_of(source, ast.ImportFrom) for alias in node.names]
    return [name for name in names if pattern.match(name)]


def interpreter_classes(source):
    """Find the uses of a built-in interpreter's class, other than to make one for a new Agent."""
    made = {node.func.lineno for node in nodes_of(source, ast.Call) if "Interpreter" in ast.unparse(node.func)}
    uses = nodes_of(source, ast.Name | ast.Attribute)
    return [ast.unparse(node) for node in uses if _is_built_in(node) and node.lineno not in made]


def _is_built_in(node):
    name = node.id if isinstance(node, ast.Name) else node.attr
    return name.endswith("Interpreter") and name != "Interpreter"


def interpreter_tags(source):
    """Find the tags that are compared with, listed, or alternatives in a pattern."""
    values = [node.value for node in nodes_of(source, ast.MatchValue)]
    for node in nodes_of(source, ast.Compare):
        values += [node.left, *node.comparators]
    for node in nodes_of(source, ast.Tuple | ast.List | ast.Set):
        values += node.elts
    for node in nodes_of(source, ast.Call):
        if ast.unparse(node.func).endswith(".startswith"):
            values += node.args
    words = [value.value for value in values if isinstance(value, ast.Constant)]
    for node in nodes_of(source, ast.Constant):
        for alternatives in re.findall(r"\w+(?:\|\w+)+", str(node.value)):
            words += alternatives.split("|")
    return [word for word in words if word in TAGS]


def source_of(file):
    return (PACKAGE / file).read_text()


def found_by(check, files=FILES):
    findings = {file: check(source_of(file)) for file in files}
    return {file: found for file, found in findings.items() if found}


def test_no_front_end_reaches_into_an_agent():
    assert found_by(reaches) == {}


def test_no_front_end_imports_the_agents_internals():
    assert found_by(lambda source: imports(source, _INTERNALS)) == {}


def test_only_forget_looks_into_a_workspace_itself():
    others = [file for file in FILES if file not in READ_WITHOUT_AN_AGENT]
    assert found_by(lambda source: imports(source, _STORAGE), others) == {}


def test_no_front_end_looks_for_an_interpreters_class():
    assert found_by(interpreter_classes) == {}


def test_no_front_end_looks_for_an_interpreters_tag():
    assert found_by(interpreter_tags) == {}


@pytest.mark.parametrize(
    ("check", "source"),
    [
        (reaches, "chat.agent.workspace.log"),
        (reaches, "other.session.cwd"),
        (reaches, "self.agent._loop"),
        (reaches, "for each in agent.interpreters: pass"),
        (interpreter_classes, "isinstance(each, PlanInterpreter)"),
        (interpreter_classes, "type(each) is interpreter.PlanInterpreter"),
        (interpreter_tags, "event.name == 'ask'"),
        (interpreter_tags, "info.startswith('file')"),
        (interpreter_tags, "re.compile('(file|ask)')"),
        (lambda source: imports(source, _INTERNALS), "from generalagent.loop.turn import Turn"),
        (lambda source: imports(source, _STORAGE), "from generalagent.workspace import database"),
    ],
)
def test_a_breach_is_noticed(check, source):
    assert check(source)
