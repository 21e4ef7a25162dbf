"""A project that release 0.1.0 wrote. `fixtures/make_released_project.py` says what is in it."""

import json
import subprocess
from pathlib import Path

import pytest

from generalagent.tasks.project import Project
from tests.support import REPOSITORY, command
from tests.support.project import logged_runs, task


@pytest.fixture(autouse=True)
def released(project):
    subprocess.run(["tar", "xzf", REPOSITORY / "tests/tasks/fixtures/released-project.tar.gz"], check=True)
    return Project(project)


def test_each_task_has_the_state_that_it_had():
    rows = json.loads(task("list", "--json").stdout)
    assert {row["name"]: (row["status"], row["edited"], row["fixes"]) for row in rows} == {
        "by_hand": ("compiled", True, []),
        "cost": ("compiled", False, ["add 1 for delivery"]),
        "edited": ("compiled", True, []),
        "new": ("not compiled", False, []),
        "outdated": ("stale: its description changed", False, []),
    }


def test_a_task_gives_what_it_gave():
    task("run", "cost", "fig")
    assert [row["result"] for row in logged_runs()] == ['"3.50"', '"3.50"']


def test_its_options_and_examples_are_read(released):
    assert (released.options.timeout, released.pinned_examples()) == (60, ["cost"])


def test_a_changed_function_is_still_noticed(released):
    path = Path("functions/prices.py")
    path.write_text(path.read_text().replace("Pricing", "Costing"))
    assert released.why_stale("cost") == "price changed"


def test_its_export_has_hashes_that_match_in_any_python(released, tmp_path):
    released.keep("outdated")
    command("export", tmp_path / "out")
    assert Project(tmp_path / "out").code("cost").origin.functions == released.code("outdated").origin.functions
