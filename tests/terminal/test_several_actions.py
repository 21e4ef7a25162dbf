"""A reply with several actions, or with an example, on the screen."""

from tests.support import shell
from tests.support.terminal import Terminal

REPLY = f"First:\n```file write a\none\n```\nSecond:\n```file write b\ntwo\n```\n{shell('cat a b > c')}"


def test_one_answer_runs_them_all(server, project):
    server.say(REPLY, "Done.")
    with Terminal() as terminal:
        terminal.say("go").answer("y").wait("Done").ready()
    assert (project / "c").read_text() == "one\ntwo\n"


def test_each_is_shown_once_before_the_question(server):
    server.say(REPLY, "Done.")
    with Terminal() as terminal:
        before, _, after = terminal.say("go").answer("y").wait("Done").text.partition("Run all 3?")
    for line in ("Second:", "+one", "+two", "\ncat a b > c", "2. file write b"):
        assert before.count(line) == 1
        assert line not in after


def test_they_can_be_answered_one_by_one(server, project):
    server.say(REPLY, "Done.")
    with Terminal() as terminal:
        text = terminal.say("go").answer("o").answer("y").answer("not b").wait("Done").text
    assert [path.name for path in project.iterdir()] == ["a"]
    assert "Skipped shell" in text


def test_an_example_runs_only_with_the_command(server, project):
    server.say("```bash\ntouch ran\n```\nMind the caveat.")
    with Terminal() as terminal:
        terminal.say("how?").wait("Mind the caveat").ready()
        assert not (project / "ran").exists()
        terminal.say("/run").answer("y").wait("✓ shell")
    assert (project / "ran").exists()


def test_the_question_names_its_block_if_another_was_shown_since(server, project):
    server.say(f"{shell('touch a')}\nOr, to look:\n```bash\nls\n```", "Done.")
    with Terminal() as terminal:
        text = terminal.say("go").answer("n").wait("Declined").text
    assert "This is about an earlier block. shell: touch a" in text
