"""The library in a real Jupyter kernel."""

import re

import pytest
from jupyter_client.manager import run_kernel

from tests.support import REPOSITORY, python
from tests.support.scenario import scenario

pytestmark = pytest.mark.xdist_group("notebook")
FIRST_EXAMPLE = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/library.md").read_text(), re.DOTALL)[1]
OPENING = "from generalagent import Agent\nagent = Agent.default('w')\n"


def run_cell(kernel, code, answer=None):
    """All that the cell shows. With no `answer` it can take no input."""
    shown = []

    def show(message):
        shown.append(message["content"].get("text", "") + message["content"].get("evalue", ""))

    def reply(message):
        shown.append(message["content"]["prompt"])
        kernel.input(answer)

    kernel.execute_interactive(code, allow_stdin=bool(answer), output_hook=show, stdin_hook=reply, timeout=100)
    return "".join(shown)


@scenario
def notebook(seen, server, project):
    with run_kernel() as kernel:
        server.say(python("print(6 * 7)"), "Done.")
        seen.first = run_cell(kernel, FIRST_EXAMPLE, "y")
        server.say(python("x = 5"), "Done.")
        seen.opened = run_cell(kernel, OPENING + "await agent.run('go');", "y")
        server.say(python("print(x * 111)"), "Done.")
        seen.again = run_cell(kernel, OPENING + "await agent.run('go');", "y")
        server.say(python("x = 6"))
        seen.unattended = run_cell(kernel, "agent.run_sync('go');")


def test_the_manuals_first_example_runs(notebook):
    assert re.search(r"42\n.*Done\.\ndone \d+", notebook.first, re.DOTALL)


def test_approval_is_asked_in_the_cell(notebook):
    assert "Run python? [y]es" in notebook.opened


def test_the_cell_that_opens_a_workspace_can_run_again(notebook):
    assert "555" in notebook.again


def test_a_notebook_that_takes_no_input_says_that_nobody_can_be_asked(notebook):
    assert "nobody to ask" in notebook.unattended
