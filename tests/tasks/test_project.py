import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.tasks.project import Project
from tests.support import command, python
from tests.support.project import task

AREA = 'def area(r: float) -> float:\n    """In m²."""\n    return 3 * r * r\ndef _own(): ...'


@pytest.fixture(scope="class")
def first_task(class_model):
    """From `init` to `task remove`, with a model that needs one repair."""
    seen = SimpleNamespace()
    Path(".gitignore").write_text("mine")
    command("init", ".")
    command("init", ".")
    seen.ignored = Path(".gitignore").read_text().split()
    Path("instructions.txt").write_bytes("Use {{ metric }} units.\r\n".encode("utf-16"))
    Path("functions/a.py").write_text(AREA)
    task("add", "disc", "The area of a disc")
    seen.added_again = task("add", "disc", "Again", code=1).stderr
    seen.badly_named = task("add", "../x", "d", code=1).stderr
    seen.run_too_early = task("run", "disc", "1", code=1).stderr
    class_model.say(
        python("def run(r: float):\n    return area(r, 2)"), python("def run(r: float):\n    return area(r)")
    )
    task("compile", "disc")
    seen.request = class_model.last
    seen.result = task("run", "disc", "2", env={"OPENAI_API_KEY": "", "OPENAI_API_BASE": ""}).stdout
    seen.tasks = json.loads(task("list", "--json").stdout)
    seen.shown = task("show", "disc").stdout
    seen.functions = json.loads(task("functions", "--json").stdout)
    task("remove", "disc")
    seen.left = task("list").stdout
    return seen


@pytest.mark.xdist_group("tasks-first-task")
class TestAFirstTask:
    def test_init_adds_to_an_existing_gitignore(self, first_task):
        assert first_task.ignored[:3] == ["mine", ".env", ".venv/"]

    def test_a_second_init_adds_no_rule_again(self, first_task):
        assert first_task.ignored.count(".env") == 1

    def test_a_name_cannot_be_added_twice(self, first_task):
        assert "already" in first_task.added_again

    def test_a_path_is_no_name(self, first_task):
        assert "cannot be a task's name" in first_task.badly_named

    def test_it_cannot_run_before_it_is_compiled(self, first_task):
        assert "not compiled" in first_task.run_too_early

    @pytest.mark.parametrize("text", ["def area(r: float)", "In m²."])
    def test_the_model_sees_signatures_and_docstrings(self, first_task, text):
        assert text in first_task.request

    @pytest.mark.parametrize("text", ["3 * r", "_own"])
    def test_the_model_sees_no_bodies_and_no_private_functions(self, first_task, text):
        assert text not in first_task.request

    def test_the_model_sees_the_instructions_as_written(self, first_task):
        assert "{{ metric }}" in first_task.request

    def test_a_fault_goes_back_to_the_model(self, first_task):
        assert "too many positional" in first_task.request

    def test_it_runs_with_no_key(self, first_task):
        assert first_task.result == "12.0\n"

    def test_it_is_listed_as_compiled(self, first_task):
        assert {row["name"]: row["status"] for row in first_task.tasks} == {"disc": "compiled"}

    def test_its_code_is_shown(self, first_task):
        assert "return area(r)" in first_task.shown

    def test_the_public_functions_are_listed(self, first_task):
        assert [row["name"] for row in first_task.functions] == ["area"]

    def test_it_can_be_removed(self, first_task):
        assert first_task.left == ""


def test_the_hashes_in_a_stored_project_still_match(shop):
    assert Project(shop).stale_names() == []


def test_a_named_project_must_exist_even_inside_another(shop):
    assert "no project" in task("run", "low_stock", "--project", "typo", code=1).stderr
