"""File blocks keep to the sandbox's bounds."""

from pathlib import Path

import pytest

from tests.support import act, shell, turn
from tests.support.confined import needs_sandbox

pytestmark = needs_sandbox


def write(name):
    return f"```file write {name}\nplum\n```"


@pytest.fixture
def key():
    path = Path.home() / ".ssh" / "id_rsa"
    path.parent.mkdir()
    path.write_text("pear secret")
    return path


def test_a_change_in_the_project_is_unasked(confined, project):
    act(confined, write("new/a"), write("new/a"), write("b"), "```file delete b\n```")
    assert [path.name for path in project.rglob("*")] == ["new", "a"]


def test_a_search_is_unasked(confined):
    assert "a:1:plum" in act(confined, write("a"), "```file search\nplum\n```")


@pytest.mark.parametrize("name", ["~/x", "link/x"])
def test_a_write_elsewhere_is_denied(confined, project, name):
    (project / "link").symlink_to(Path.home())
    assert "The sandbox denied a write" in act(confined, write(name))
    assert not (Path.home() / "x").exists()


@pytest.mark.parametrize(
    "block", ["read ~/.ssh/id_rsa\n", "read link\n", "search ~/.ssh\npear\n", "delete ~/.ssh/id_rsa\n"]
)
def test_what_is_hidden_is_denied(confined, project, key, block):
    (project / "link").symlink_to(key)
    assert "The sandbox denied access" in act(confined, f"```file {block}```")


def test_a_link_to_a_hidden_file_can_be_deleted(confined, project, key):
    (project / "link").symlink_to(key)
    assert act(confined, "```file delete link\n```") == "Deleted link."


def test_the_temporary_folder_is_the_one_that_the_shell_has(confined):
    assert act(confined, write("/tmp/plum.txt"), shell("cat /tmp/plum.txt")) == "plum"
    assert "plum" in act(confined, "```file read /tmp/plum.txt\n```")
    assert "plum.txt:1:plum" in act(confined, "```file search /tmp/plum.txt\nplum\n```")


class TestALinkThatIsSwappedInAfterTheCheck:
    @pytest.fixture(autouse=True)
    def unchecked(self, monkeypatch):
        monkeypatch.setattr("generalagent.interpreter.file.confined.within_bounds", lambda command, sandbox: command)

    def test_leads_no_write_out(self, confined):
        turn(confined, write("~/x"), "Done.")
        assert not (Path.home() / "x").exists()

    def test_leads_no_delete_out(self, confined):
        (Path.home() / "x").touch()
        turn(confined, "```file delete ~/x\n```", "Done.")
        assert (Path.home() / "x").exists()

    @pytest.mark.parametrize("block", ["read ~/.ssh/id_rsa\n", "search ~/.ssh/id_rsa\npe.r\n"])
    def test_leads_no_read_out(self, confined, key, block):
        assert "pear" not in act(confined, f"```file {block}```")


def test_the_model_can_index_the_project(confined, project):
    (project / "a.txt").write_text("plum")
    assert act(confined, "```read\n.\n```") == "Indexed 1 document: a.txt."
