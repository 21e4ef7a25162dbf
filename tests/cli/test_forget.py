import shutil
import sqlite3
from contextlib import closing

import pytest

from generalagent.settings import copies_folder, data_folder
from generalagent.workspace import places, registry
from generalagent.workspace.files import slots
from tests.support import command, make_agent, turn
from tests.support.terminal import Terminal


def begin(directory, project):
    agent = make_agent(directory)
    turn(agent, "Fine.", text="about plums")
    agent.close()
    registry.remember(directory, project, chat=True)
    return directory


@pytest.fixture
def workspace(project):
    return begin(project / "w", project)


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/precious").write_text("mine")
    return tmp_path / "outside"


@pytest.mark.parametrize(("answer", "stays"), [("y", False), ("", True)])
def test_it_asks(workspace, answer, stays):
    with Terminal("forget", "w") as terminal:
        terminal.wait(r"about plums(?s:.*)\[y/N\]").keys(f"{answer}\r").status()
    assert workspace.exists() == stays


def test_with_nobody_to_ask_it_refuses(workspace):
    assert command("forget", "w", stdin="y\n").returncode == 3
    assert registry.latest_here() == workspace


def test_other_files_keep_the_folder(workspace):
    (workspace / "notes").touch()
    command("forget", "-y", "w")
    assert [path.name for path in workspace.iterdir()] == ["notes"]


def test_with_no_folder_it_takes_the_latest(workspace, project):
    latest = begin(places.for_first_chat(project), project)
    command("forget", "-y")
    assert not latest.exists()
    assert registry.latest_here() == workspace


def test_a_project_is_told_its_workspaces(project):
    directory = begin(places.for_first_chat(project), project)
    assert f"{directory}  about plums" in command("forget", "-y", ".").stderr
    assert directory.exists()


def test_one_in_use_is_refused(workspace):
    with closing(make_agent(workspace)):
        assert "in use" in command("forget", "-y", "w").stderr
        assert registry.latest_here() == workspace


def test_one_in_use_is_refused_though_its_lock_file_is_gone(workspace):
    with closing(make_agent(workspace)):
        (workspace / ".generalagent/lock").unlink()
        assert "in use" in command("forget", "-y", "w").stderr


def test_the_copies_from_before_its_project_moved_go(workspace, project):
    slots.take_free(copies_folder(), project, "").close()
    command("forget", "-y", "w", cwd=project.rename(project.with_name("renamed")))
    assert list(copies_folder().iterdir()) == []


def test_it_leaves_the_list(workspace):
    command("forget", "-y", "w")
    assert list((data_folder() / "known").iterdir()) == []


def test_it_leaves_the_list_after_its_project_moved(workspace, project):
    command("forget", "-y", "w", cwd=project.rename(project.with_name("renamed")))
    assert list((data_folder() / "known").iterdir()) == []


@pytest.mark.parametrize("is_listed", [True, False])
def test_the_copies_of_its_project_go(workspace, project, is_listed):
    if not is_listed:
        shutil.rmtree(data_folder() / "known")
    slots.take_free(copies_folder(), project, "").close()
    command("forget", "-y", "w")
    assert list(copies_folder().iterdir()) == []


def test_a_damaged_one_goes(workspace):
    (workspace / ".generalagent/workspace.db").write_text("rubbish")
    assert command("forget", "-y").returncode == 0
    assert not workspace.exists()


def test_one_of_a_newer_format_goes(workspace):
    with closing(sqlite3.connect(workspace / ".generalagent/workspace.db")) as database:
        database.execute("PRAGMA user_version = 999")
    assert command("forget", "-y", "w").returncode == 0
    assert not workspace.exists()


@pytest.mark.parametrize("name", ["lock", "workspace.db", "more", "deep/down"])
def test_a_link_inside_is_removed_and_not_followed(workspace, outside, name):
    link = workspace / ".generalagent" / name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(outside)
    command("forget", "-y", "w")
    assert not workspace.exists()
    assert [path.name for path in outside.iterdir()] == ["precious"]


def test_a_private_folder_that_is_a_link_is_refused(project, outside):
    (project / ".generalagent").symlink_to(outside)
    assert "symbolic link" in command("forget", "-y", ".").stderr
    assert [path.name for path in outside.iterdir()] == ["precious"]


def test_a_link_to_another_workspace_is_refused(project, outside):
    begin(outside, outside)
    (project / "general_agent_data").symlink_to(outside)
    assert "symbolic link" in command("forget", "-y").stderr
    assert (outside / ".generalagent/workspace.db").exists()
