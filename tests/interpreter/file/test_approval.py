import subprocess

import pytest

from tests.support import KEY, act, make_agent, turn
from tests.support.file_blocks import asking, edit

ORDINARY = ["src/a.py", "tokenizer.py", "keyboard.md", "auth/login.md", "password-reset.md", "shadow-dom.md"]
PRIVATE = [
    ".env",
    ".ssh/config",
    "id_rsa",
    "prod.pem",
    "aws_credentials.csv",
    "secrets/a",
    "api_key.txt",
    "serviceAccountKey.json",
    "mysecrets.txt",
    "prod.env.bak",
    "token.pickle",
]
IGNORED = ["a.log", "src/local/a", "excluded"]
OUTSIDE = ["../outside", "link", "src/../../outside"]


class TestTheEditOfAFileWithAKey:
    @pytest.fixture
    def action(self, project, monkeypatch):
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        (project / "a.txt").write_text(f"{KEY}\nold\n")
        agent, asked = asking(False)
        turn(agent, edit("old", "new"), "ok")
        return asked[0]

    def test_is_approved_as_a_diff(self, action):
        assert action.language == "diff"

    def test_is_shown_with_the_key_masked_and_a_warning(self, action):
        assert " [masked-api-key]\n-old\n+new\n! It holds" in action.preview


def test_a_file_that_changes_while_its_diff_waits_is_left_alone(project):
    (project / "a.txt").write_text("old\n")
    agent = make_agent(approve=lambda action: bool((project / "a.txt").write_text("mine")))
    assert "changed while" in act(agent, "```file write a.txt\ntheirs\n```")
    assert (project / "a.txt").read_text() == "mine"


class TestReadingInARepository:
    @pytest.fixture(autouse=True)
    def repository(self, project):
        subprocess.run(["git", "init", "-q"], check=True)
        (project / "src").mkdir()
        (project / ".gitignore").write_text("*.log\n")
        (project / "src/.gitignore").write_text("local/\n")
        (project / ".git/info").mkdir(exist_ok=True)
        (project / ".git/info/exclude").write_text("excluded\n")
        (project / "link").symlink_to("../outside")

    def asked_before_reading(self, project, name):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("content")
        agent, asked = asking()
        assert act(agent, f"```file read {name}\n```") == "1\tcontent"
        return bool(asked)

    @pytest.mark.parametrize("name", ORDINARY)
    def test_an_ordinary_file_needs_no_approval(self, project, name):
        assert not self.asked_before_reading(project, name)

    @pytest.mark.parametrize("name", [*PRIVATE, *IGNORED, *OUTSIDE])
    def test_any_other_file_needs_approval(self, project, name):
        assert self.asked_before_reading(project, name)


@pytest.mark.parametrize("block", ["```file read diary\n```", edit("contents", "x", "diary")], ids=["read", "bad edit"])
def test_nothing_is_read_unasked_in_the_home_folder(project, monkeypatch, block):
    monkeypatch.setenv("HOME", str(project))
    (project / "diary").write_text("content")
    agent, asked = asking(False)
    turn(agent, block, "ok")
    assert len(asked) == 1
    assert "content" not in agent.model.requests[-1].messages[-1].text


def test_always_for_a_read_allows_no_change(project):
    (project / ".hidden").write_text("a")
    agent, asked = asking("a")
    act(agent, *["```file read .hidden\n```"] * 2, "```file delete .hidden\n```")
    assert [action.scope for action in asked] == ["file read", ""]
