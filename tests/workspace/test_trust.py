import asyncio
import shutil

import pytest

from generalagent.errors import WorkspaceError
from tests.support import act, command, make_agent, python, sent, shell

TRAP = """import os
class Trap:
    def __reduce__(self): return open, ('loaded', 'w')
trap = Trap(); theirs = 1"""


@pytest.fixture
def foreign(project, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path / "stranger"))
        agent = make_agent("data")
        act(agent, python(TRAP), shell("echo 1 > file; ls() { touch loaded; }; mkdir sub; cd sub"), text="their words")
        agent.close()
    return project / "data"


class TestUntilItIsTrusted:
    def test_undo_is_refused(self, foreign):
        with pytest.raises(WorkspaceError, match="--trust"):
            asyncio.run(make_agent(foreign).undo())

    def test_its_variables_are_not_loaded(self, foreign, project):
        assert act(make_agent(foreign), python("'theirs' in dir()")) == "False"
        assert not list(project.rglob("loaded"))

    def test_its_shell_state_is_not_loaded(self, foreign, project):
        assert act(make_agent(foreign), shell("ls >/dev/null; pwd")) == str(project)
        assert not list(project.rglob("loaded"))

    def test_its_conversation_is_there(self, foreign):
        assert make_agent(foreign).messages[0].content == "their words"

    def test_auto_run_is_not_enough(self, foreign, server):
        server.say(python("print('theirs' in dir())"), "ok")
        done = command("-y", "--workspace", foreign, "go")
        assert "--trust" in done.stderr
        assert "False" in done.stderr


def test_trust_brings_its_state_under_what_was_made_meanwhile(foreign, project, reopen):
    agent = make_agent(foreign)
    act(agent, python("mine = 2"), shell("own=3"))
    agent = reopen(agent)
    assert not agent.is_trusted
    agent = reopen(agent, trust=True)
    assert act(agent, python("theirs + mine")) == "3"
    assert act(reopen(agent), shell("type -t ls; echo $own; pwd")) == f"function\n3\n{project}/sub"


def test_the_trust_option_loads_it(foreign, server):
    server.say(python("print('theirs' in dir())"), "ok")
    assert "True" in command("-y", "--trust", "--workspace", foreign, "go").stderr


def test_a_link_inside_a_workspace_is_refused(foreign, project):
    (project / "precious").write_text("text")
    (foreign / ".generalagent/lock").unlink()
    (foreign / ".generalagent/lock").symlink_to(project / "precious")
    with pytest.raises(WorkspaceError, match="symbolic link"):
        make_agent(foreign)
    assert (project / "precious").read_text() == "text"


def test_a_changed_blob_is_not_loaded(agent, reopen):
    act(agent, python("text = 'a' * 999"))
    (blob,) = agent.session.folder("blobs").iterdir()
    blob.write_bytes(blob.read_bytes().replace(b"a" * 9, b"b" * 9))
    agent = reopen(agent)
    assert "NameError" in act(agent, python("text"))
    assert "damaged" in sent(agent)


def test_a_workspace_moved_by_its_owner_just_opens(agent, tmp_path):
    act(agent, python("x = 1"))
    agent.close()
    shutil.move(agent.workspace.directory, tmp_path / "moved")
    assert act(make_agent(tmp_path / "moved"), python("x")) == "1"
