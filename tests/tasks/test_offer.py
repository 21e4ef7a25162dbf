import asyncio
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.settings import Settings
from generalagent.tasks.offer import called_in
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Runner
from tests.support import python
from tests.support.project import task, write_task
from tests.support.server import Say
from tests.support.terminal import Terminal

COUNT = '''def run(fruit: str) -> int:
    """Count the orders for a fruit."""
    return sum(order['fruit'] == fruit for order in load_orders())'''


@pytest.fixture(scope="class")
def chat(class_shop, class_model):
    """A chat that calls a task, saves a new one, and calls that."""
    seen = SimpleNamespace()
    Path("functions/barn.py").write_text(Path("functions/barn.py").read_text() + "\nopen('imported', 'w')")
    class_model.say(
        Say(calls=[("low_stock", {"below": 5})]),
        "Quince.",
        python(COUNT),
        Say(calls=[("count", {"fruit": "fig"})]),
        "None.",
    )
    with Terminal(env={"PYTHONDONTWRITEBYTECODE": ""}) as terminal:
        terminal.say("What is low?").wait("say why not")
        seen.imported_before_yes = Path("imported").exists()
        seen.after_yes = terminal.answer("y").ready().text
        seen.after_save = terminal.say("/save count").ready().text
        seen.save_request = class_model.last
        seen.after_new_task = terminal.say("And figs?").answer("y").ready().text
    seen.stale = task("migrate", "--dry").stdout
    return seen


@pytest.mark.xdist_group("tasks-chat")
class TestTheChat:
    def test_imports_no_function_before_the_yes(self, chat):
        assert not chat.imported_before_yes

    def test_shows_a_tasks_result(self, chat):
        assert '["quince"]' in chat.after_yes

    def test_says_where_a_task_was_saved(self, chat):
        assert "Saved as code/count.py" in chat.after_save

    def test_compiles_a_saved_task_from_the_conversation(self, chat):
        assert "What is low?" in chat.save_request

    def test_offers_a_saved_task_at_once(self, chat):
        assert "\n0\n" in chat.after_new_task

    def test_describes_a_saved_task_by_its_docstring(self, chat, class_shop):
        assert (class_shop / "tasks/count.txt").read_text() == "Count the orders for a fruit.\n"

    def test_leaves_a_saved_task_up_to_date(self, chat):
        assert "count" not in chat.stale

    def test_leaves_no_bytecode_in_the_project(self, chat, class_shop):
        assert list(class_shop.rglob("__pycache__")) == []


def test_a_package_installed_in_the_project_still_gets_its_bytecode(shop, monkeypatch):
    packages = shop / ".venv/lib/python3/site-packages"
    packages.mkdir(parents=True)
    (packages / "latin.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(packages))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write_task("name", "import latin\ndef run(): ...")
    project = Project(shop)
    with closing(Runner(project, Settings())) as runner:
        call = called_in(runner, Path.cwd)
        asyncio.run(call("name", project.runnable("name"), {}, print))
    assert (packages / "__pycache__").is_dir()
