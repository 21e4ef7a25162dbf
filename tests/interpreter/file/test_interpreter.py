import asyncio
import os

import pytest

from tests.support import act, turn
from tests.support.file_blocks import edit


def test_write_makes_the_file_and_its_folder(agent, project):
    act(agent, "```file write new dir/my file.txt\none\ntwo\n```")
    assert (project / "new dir/my file.txt").read_text() == "one\ntwo\n"


class TestAFileWithSpacesInItsPath:
    @pytest.fixture(autouse=True)
    def path(self, project):
        (project / "new dir").mkdir()
        path = project / "new dir/my file.txt"
        path.write_text("one\ntwo\nthree\n")
        return path

    def test_append_adds_to_its_end(self, agent, path):
        act(agent, "```file append new dir/my file.txt\nfour\n```")
        assert path.read_text() == "one\ntwo\nthree\nfour\n"

    def test_a_range_is_read_with_its_line_numbers(self, agent):
        assert act(agent, "```file read new dir/my file.txt 2-3\n```") == "2\ttwo\n3\tthree"

    def test_a_range_beyond_its_end_is_told_the_lines_that_exist(self, agent):
        assert "1-3" in act(agent, "```file read new dir/my file.txt 7-9\n```")

    def test_delete_leaves_nothing_behind(self, agent, path):
        act(agent, "```file delete new dir/my file.txt\n```")
        assert list(path.parent.iterdir()) == []


def test_a_file_with_tagged_fences_is_written_whole(agent, project):
    content = "# Use\n```sh\nmake\n```\nThe end.\n"
    act(agent, f"```file write a.md\n{content}```\nWritten!")
    assert (project / "a.md").read_text() == content


def test_a_file_with_bare_fences_is_not_written_until_it_has_a_longer_fence(agent, project):
    turn(agent, "```file write b.md\nRun:\n```\nmake\n```\n```", "Sorry.")
    assert not (project / "b.md").exists()
    assert "longer fence" in agent.model.requests[-1].messages[-1].text


def test_a_long_read_stops_and_says_how_to_go_on(agent, project):
    (project / "long").write_text("line\n" * 5000)
    assert act(agent, "```file read long\n```").endswith("file read long 501-5000]")


@pytest.mark.parametrize(
    ("name", "cause"), [("program", "binary"), ("pipe", "ordinary"), ("none", "No such file"), (".", "folder")]
)
def test_a_read_that_fails_names_the_cause(agent, project, name, cause):
    (project / "program").write_bytes(b"\x7fELF\0\0\1\2" * 99)
    os.mkfifo(project / "pipe")
    assert cause in act(agent, f"```file read {name}\n```")


def test_undo_covers_a_file_that_git_ignores(agent, project):
    (project / ".gitignore").write_text("build/\n")
    (project / "build").mkdir()
    (project / "build/a").write_text("old\n")
    act(agent, edit("old", "new", "build/a"))
    assert (project / "build/a").read_text() == "new\n"
    asyncio.run(agent.undo())
    assert (project / "build/a").read_text() == "old\n"


def test_undo_covers_a_file_outside_the_project(agent, project):
    act(agent, "```file write ../elsewhere\nnew\n```")
    assert (project.parent / "elsewhere").exists()
    asyncio.run(agent.undo())
    assert not (project.parent / "elsewhere").exists()
