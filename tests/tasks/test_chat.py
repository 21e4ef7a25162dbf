import asyncio
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.errors import ActionError
from generalagent.settings import Settings
from generalagent.tasks.chat import ProjectInChat
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Runner
from tests.support import python
from tests.support.project import task, write_task
from tests.support.terminal import Terminal

ANALYSIS = "import pandas as pd\npd.Series({'fig': 2}) * 2"
SAVED = 'import pandas as pd\ndef run(n: int):\n    """Scale."""\n    return pd.Series({"fig": 2}) * n'


@pytest.fixture
def offer(shop):
    with closing(Runner(Project(shop), Settings())) as runner:
        yield lambda taken=(): ProjectInChat.of(runner, Path.cwd, taken, print)


def call(offered, name, *arguments, **keywords):
    tool = next(tool for tool in offered.block_tools if tool.name == name)
    return asyncio.run(tool.execute(*arguments, **keywords))


def test_a_functions_value_keeps_its_types(offer):
    Path("functions/echo.py").write_text("def echo(first, *more, last): return {first: [*more, last]}")
    day = date(2026, 1, 2)
    assert call(offer(), "echo", day, 1, 2, last=Decimal("0.10")) == {day: [1, 2, Decimal("0.10")]}


def test_a_function_gets_the_projects_variables(offer):
    Path(".env").write_text("BARN=north")
    Path("functions/where.py").write_text("import os\ndef where(): return os.environ['BARN']")
    assert call(offer(), "where") == "north"


def test_a_task_that_has_gone_stale_since_it_was_offered_is_refused(offer):
    offered = offer()
    Path("tasks/low_stock.txt").write_text("With tax")
    with pytest.raises(ActionError, match="stale"):
        call(offered, "low_stock")


@pytest.mark.parametrize("name", ["google_search", "sum", "class", "load_orders"])
def test_a_task_whose_name_is_in_use_gets_another(offer, name):
    write_task(name, "def run(): return 1")
    assert call(offer({"google_search"}), f"task_{name}") == 1


def test_instructions_that_link_outside_the_project_are_left_out(offer, tmp_path):
    (tmp_path / "diary.txt").write_text("Dear diary")
    Path("instructions.txt").unlink()
    Path("instructions.txt").symlink_to(tmp_path / "diary.txt")
    assert "diary" not in offer().interpreters[0].prompt([])


@pytest.fixture(scope="class")
def saved(class_project, class_model):
    """A chat outside any project, in which an analysis is saved."""
    seen = SimpleNamespace()
    class_model.say(python(ANALYSIS), "Four.", python(SAVED))
    with Terminal("-y") as terminal:
        terminal.reply_to("Double it")
        terminal.say("/save scale").wait(r"Make one in")
        terminal.keys("n\r").wait("Nothing was saved").ready()
        seen.made_after_no = Path("generalagent.toml").exists()
        terminal.say("/save scale").wait(r"(?s)Make one in.*Make one in")
        terminal.keys("y\r").wait("needs pandas")
        terminal.keys("y\r").wait("Saved as")
    seen.requirements = Path("requirements.txt").read_text()
    seen.result = task("run", "scale", "3").stdout
    return seen


@pytest.mark.xdist_group("tasks-save-outside")
class TestSavingOutsideAProject:
    def test_makes_nothing_without_a_yes(self, saved):
        assert not saved.made_after_no

    def test_adds_the_module(self, saved):
        assert saved.requirements.startswith("pandas>=")

    def test_gives_a_task_that_runs(self, saved):
        assert saved.result == '{"fig": 6}\n'
