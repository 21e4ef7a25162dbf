import asyncio
import subprocess
import sys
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
from tests.support import command, python
from tests.support.project import task, write_task
from tests.support.server import Say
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
    assert "diary" not in offer().prompt_parts[0].prompt([])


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


PAY = "from decimal import Decimal\ndef run(sum: Decimal): return sum"
LONG_SUM = Say(calls=[("pay", '{"sum": 12345678901234567.89}')])


@pytest.fixture(scope="class")
def exported_chat(class_shop, class_model):
    """The requests of one turn with an exported agent."""
    Path("instructions.txt").write_text("Use {{ metric }} units.")
    write_task("pay", PAY)
    write_task("google_search", "def run(): return 1")
    command("export", class_shop.parent / "out")
    class_model.say(python("load_orders()[0]['day'].year * 1000"), LONG_SUM, "Done.")
    main = [sys.executable, class_shop.parent / "out/main.py", "-y", "Go"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SERPER_API_KEY", "a-fake-key-for-the-search")
        subprocess.run(main, input=b"", cwd=class_shop.parent, check=True, start_new_session=True)
    return SimpleNamespace(whole=class_model.last, last_message=str(class_model.requests[-1]["messages"][-1]))


@pytest.mark.xdist_group("tasks-exported-chat")
class TestAnExportedChat:
    @pytest.mark.parametrize("text", ["Use {{ metric }} units.", "Every order: id", "task_google_search"])
    def test_has_the_instructions_the_functions_and_the_tasks(self, exported_chat, text):
        assert text in exported_chat.whole

    def test_lets_a_block_call_a_function(self, exported_chat):
        assert "2026000" in exported_chat.whole

    def test_keeps_every_digit_of_a_native_calls_decimal(self, exported_chat):
        assert "12345678901234567.89" in exported_chat.last_message


def test_the_sum_that_is_approved_is_the_one_that_is_used(server, shop):
    write_task("pay", PAY)
    server.say(LONG_SUM)
    with Terminal() as terminal:
        assert "12345678901234567.89" in terminal.say("Pay").wait("say why not").text
