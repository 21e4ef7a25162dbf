"""Where workspaces go, and how they are found again."""

import json
import os
import shutil
from pathlib import Path

import pytest

from generalagent.frontend.paths import short
from generalagent.settings import data_folder
from generalagent.workspace import places, registry
from tests.support import command, make_agent, python, shell, turn
from tests.support.project import copy_shop
from tests.support.terminal import Terminal


@pytest.fixture(autouse=True)
def talkative(server):
    server.default = "Fine."


def chat(*messages, arguments=()):
    with Terminal(*arguments, columns=200) as terminal:
        for message in messages:
            terminal.say(message)
        terminal.ready().keys("\x04").status()
    return terminal.text


def begin(directory=None, text="plum", is_chat=True):
    """A listed workspace with one turn, begun in the current folder."""
    agent = make_agent(directory or registry.chat_here())
    turn(agent, "Fine.", text=text)
    registry.remember(agent.workspace.directory, Path.cwd(), is_chat)
    agent.close()
    return agent.workspace.directory


@pytest.fixture
def move(project, monkeypatch):
    def to(name="renamed"):
        target = project.parent / name
        target.parent.mkdir(exist_ok=True)
        monkeypatch.chdir(project.rename(target))
        return target

    return to


class TestNothingInTheProject:
    def test_a_chat_with_new_and_fork(self, project):
        chat("plum", "/fork", "/new", "pear", arguments=["--new"])
        assert list(project.iterdir()) == []
        assert sorted(entry.first_message() for entry in registry.known()) == ["pear", "plum", "plum"]

    def test_a_chat_in_a_task_project(self, project, server):
        copy_shop()
        before = set(project.rglob("*"))
        server.say(python("x = 1"), shell("true"))
        chat("plum", arguments=["-y"])
        assert set(project.rglob("*")) == before

    def test_a_workspace_that_is_there_is_resumed_and_gets_no_neighbour(self, project):
        turn(agent := make_agent("general_agent_data"), "Fine.")
        agent.close()
        assert "Resumed general_agent_data" in chat("/fork", "/new")
        assert [path.name for path in project.iterdir()] == ["general_agent_data"]

    def test_new_and_fork_stay_beside_a_given_workspace(self, project):
        chat("plum", "/fork", "/new", arguments=["--workspace", "w"])
        assert sorted(path.name for path in project.iterdir()) == ["w", "w-2", "w-3"]


class TestNothingAtHome:
    BLOCKS = (python("x = [1]"), shell("echo plum > a"), "```file write b\npear\n```", "```read\na\n```")

    def test_an_agent_with_no_workspace(self):
        agent = make_agent()
        turn(agent, *self.BLOCKS, "Done.")
        assert [path for path in Path.home().rglob("*") if path.is_file() and "undone" not in path.parts] == []
        agent.close()

    def test_a_chat_that_is_not_saved(self, server):
        server.say(*self.BLOCKS)
        chat("go", "/undo", "/new", arguments=["--no-save", "-y"])
        assert [path for path in Path.home().rglob("*") if path.is_file() and "undone" not in path.parts] == []


class TestKeepingTrack:
    def test_two_first_chats_choose_one_place(self):
        assert registry.chat_here() == registry.chat_here()

    def test_a_chat_needs_no_list(self):
        data_folder().mkdir(parents=True)
        (data_folder() / "known").write_text("not a folder")
        second = begin(places.for_another_chat(Path.cwd()))
        assert registry.chat_here() == second

    def test_a_list_that_cannot_be_written_is_reported(self):
        data_folder().mkdir(parents=True)
        (data_folder() / "known").write_text("not a folder")
        assert "use --workspace" in command("--workspace", "w", "plum").stderr

    @pytest.mark.parametrize("damage", ["", "7", "[1, 2, 3, 4]"])
    def test_a_chat_outlives_its_entry(self, damage):
        directory = begin(places.for_another_chat(Path.cwd()))
        (directory / ".generalagent/entry.json").write_text(damage)
        assert registry.chat_here() == directory

    def test_a_one_shot_that_lost_its_entry_is_still_no_chat(self):
        directory = begin(places.for_one_shot(), is_chat=False)
        (directory / ".generalagent/entry.json").unlink()
        assert registry.latest_here() == directory
        assert registry.chat_here() != directory

    def test_an_entry_of_the_first_release_loads(self, project, tmp_path):
        directory = begin(tmp_path / "w")
        (entry,) = (data_folder() / "known").iterdir()
        entry.write_text(json.dumps([str(directory), str(project), True, 1.5]))
        assert registry.chat_here() == directory

    def test_entries_of_missing_workspaces_are_limited(self, project, monkeypatch):
        monkeypatch.setattr(registry, "_MOST_MISSING", 2)
        present = begin("w")
        for number in range(5):
            registry.remember(project / f"gone-{number}", project, True)
        assert len(list((data_folder() / "known").iterdir())) == 3
        assert registry.chat_here() == present


class TestAMovedProject:
    @pytest.mark.parametrize("name", ["renamed", "elsewhere/project"])
    def test_keeps_its_chat(self, move, name):
        directory = begin()
        move(name)
        assert registry.chat_here() == directory

    def test_keeps_a_workspace_inside_it(self, move):
        begin("w")
        assert move() / "w" == registry.latest_here()

    def test_is_continued_and_logged(self, move):
        command("plum")
        move()
        command("-c", "pear")
        assert "plum" in command("log").stdout

    def test_does_not_leave_its_chat_to_a_folder_that_takes_its_name(self, move, project, monkeypatch):
        directory = begin()
        move()
        project.mkdir()
        monkeypatch.chdir(project)
        assert registry.chat_here() != directory

    def test_keeps_a_chat_that_was_opened_from_elsewhere(self, move, tmp_path):
        directory = begin()
        move()
        command("--workspace", directory, "pear", cwd=tmp_path / "tmp")
        assert registry.chat_here() == directory

    def test_is_not_confused_with_a_copy(self, project, monkeypatch):
        directory = begin()
        monkeypatch.chdir(shutil.copytree(project, project.with_name("copy")))
        assert registry.chat_here() != directory


def test_a_project_restored_in_place_keeps_its_chat(project):
    directory = begin()
    project.rmdir()
    project.mkdir()
    os.chdir(project)
    assert registry.chat_here() == directory


def test_the_picker_names_the_project_and_the_kind():
    begin()
    begin(places.for_one_shot(), "pear", is_chat=False)
    with Terminal("-r") as terminal:
        terminal.wait(r"project one-shot +pear\n.*project chat +plum")


def test_a_path_at_home_is_shown_short():
    assert short(Path.home() / "a b") == "~/'a b'"
