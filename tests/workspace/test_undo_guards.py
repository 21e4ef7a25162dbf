"""What undo checks before it touches a file: that the store is sound, and that no folder has become a link."""

import hashlib
import shutil
import zlib
from contextlib import suppress

import pytest

from generalagent.errors import WorkspaceError
from tests.support import act, make_agent, shell
from tests.support.undoing import undo


def as_git_object(content):
    return b"blob %d\0%b" % (len(content), content)


def stored_version(agent, content):
    name = hashlib.sha1(as_git_object(content)).hexdigest()
    path = agent.session.folder("history.git") / "objects" / name[:2] / name[2:]
    path.chmod(0o600)
    return path


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "junk": lambda path: path.write_bytes(b"junk"),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:8]),
    "other content": lambda path: path.write_bytes(zlib.compress(as_git_object(b"wrong"))),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
class TestADamagedStore:
    @pytest.fixture(autouse=True)
    def damaged(self, agent, project, damage):
        (project / "a").write_text("old a")
        (project / "z").write_text("old z")
        act(agent, shell("printf new > a; printf new > made; printf new > z"), text="Change them.")
        damage(stored_version(agent, b"old z"))

    def test_is_named(self, agent):
        with pytest.raises(WorkspaceError, match="damaged"):
            undo(agent)

    def test_leaves_every_file_as_it_is(self, agent, project):
        with suppress(WorkspaceError):
            undo(agent)
        assert {path.name: path.read_text() for path in project.iterdir()} == {"a": "new", "made": "new", "z": "new"}

    def test_leaves_the_turn_in_the_conversation(self, agent):
        with suppress(WorkspaceError):
            undo(agent)
        assert agent.workspace.log.first_message().content == "Change them."


def test_a_strangers_file_history_is_not_applied(project, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path / "stranger"))
        theirs = make_agent("../w")
        act(theirs, shell("echo 1 > a"))
        theirs.close()
    with pytest.raises(WorkspaceError, match="someone else's"):
        undo(make_agent("../w"))


CHANGES = {"edited": "echo new > d/f", "deleted": "rm d/f", "made": "echo new > d/g"}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
class TestAFolderThatHasBecomeALink:
    @pytest.fixture
    def elsewhere(self, agent, project, tmp_path, change):
        (project / "d").mkdir()
        (project / "d/f").write_text("old\n")
        act(agent, shell(change))
        shutil.move(project / "d", tmp_path / "elsewhere")
        (project / "d").symlink_to(tmp_path / "elsewhere")
        return tmp_path / "elsewhere"

    def test_nothing_behind_it_is_touched(self, agent, elsewhere):
        before = {path: path.read_text() for path in elsewhere.iterdir()}
        undo(agent)
        assert {path: path.read_text() for path in elsewhere.iterdir()} == before

    def test_the_file_is_named_as_kept(self, agent, elsewhere, change):
        assert undo(agent).kept == [change.split()[-1]]
