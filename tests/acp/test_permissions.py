import pytest
from acp import RequestError, schema

from tests.support import shell
from tests.support.confined import needs_sandbox
from tests.support.editor import shown


def write(name):
    return f"```file write {name}\nplum\n```"


def test_once_is_asked_again(thread, model):
    model.say(write("a"), write("b"))
    assert len(thread.send(answers=["allow", "allow"]).questions) == 2


def test_always_is_not(thread, model, project):
    model.say(write("a"), write("b"))
    assert len(thread.send(answers=["always"]).questions) == 1
    assert (project / "b").exists()


def test_always_holds_for_one_session(thread, model, editor):
    model.say(write("a"), "Done.", write("b"))
    thread.send(answers=["always"])
    assert len(editor.new().send(answers=["reject"]).questions) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "reject",
        "yes",
        "allow_all",  # one of ours, but not offered here
        schema.RequestPermissionResponse(outcome=schema.DeniedOutcome()),
        {"outcome": "allow"},
        RequestError.internal_error(),
    ],
    ids=["reject", "unknown", "not offered", "cancelled", "malformed", "error"],
)
def test_anything_but_a_yes_is_a_no_that_ends_the_turn(thread, model, project, answer):
    model.say(write("a"))
    thread.send(answers=[answer])
    assert not (project / "a").exists()
    assert thread.calls[0]["rawOutput"]["status"] == "declined"
    assert len(model.requests) == 1


def test_one_answer_can_cover_a_replys_actions(thread, model):
    model.say(f"{write('a')}\n{write('b')}")
    thread.send(answers=["allow_all"])
    assert [call["status"] for call in thread.calls] == ["completed", "completed"]


def test_they_can_be_answered_one_by_one(thread, model, project):
    model.say(f"{write('a')}\n{write('b')}")
    thread.send(answers=["allow", "reject"])
    assert [path.name for path in project.iterdir()] == ["a"]


@pytest.mark.parametrize("block", ["```file read .env\n```", "```file search ..\nplum\n```"])
def test_a_look_that_asks_has_no_kind_that_clients_allow_by_themselves(thread, model, project, block):
    (project / ".env").write_text("FRUIT=plum\n")
    model.say(block)
    assert thread.send(answers=["reject"]).questions[0]["kind"] == "other"


def test_a_questions_title_says_where_a_link_leads(thread, model, project, tmp_path):
    (tmp_path / "diary").write_text("plum")
    (project / "notes").symlink_to(tmp_path / "diary")
    model.say("```file read notes\n```")
    assert thread.send(answers=["reject"]).questions[0]["title"].endswith("diary")


def test_a_questions_title_shows_where_lines_end(thread, model):
    model.say(shell("ls # and not\ntouch a"))
    assert thread.send(answers=["reject"]).questions[0]["title"] == "shell: ls # and not ⏎ touch a"


def test_a_questions_title_says_what_it_leaves_out(thread, model):
    model.say(shell(f"ls{' ' * 1000}; touch a"))
    assert thread.send(answers=["reject"]).questions[0]["title"].endswith("(711 more characters)")


def test_a_sync_interpreter_can_ask_as_it_runs(thread, model):
    model.say("<careful>now</careful>")
    assert "confirmed: True" in shown(thread.send(answers=["allow"]).calls[0])


def test_a_prompts_own_shell_command_is_asked_about(thread, project):
    thread.send("!touch ran", answers=["reject"])
    assert not (project / "ran").exists()


@needs_sandbox
class TestInTheSandbox:
    def test_later_actions_run_unasked(self, thread, model, project):
        model.say(shell("touch a"), shell("touch b"))
        assert len(thread.send(answers=["sandbox"]).questions) == 1
        assert (project / "b").exists()

    def test_the_way_out_is_asked_about_each_time(self, thread, model):
        model.say(shell("true"), "```shell run outside\ntrue\n```")
        question = thread.send(answers=["sandbox", "reject"]).questions[1]
        assert question["options"] == {"allow": "allow_once", "reject": "reject_once"}
        assert "outside the sandbox" in shown(question)

    @pytest.mark.parametrize(("answer", "hosts"), [("allow", 1), ("reject", 0)])
    def test_a_host_is_asked_about(self, thread, model, site, answer, hosts):
        model.say(shell(f"curl -s --noproxy '' {site.url}/"))
        question = thread.send(answers=["sandbox", answer]).questions[1]
        assert question["title"].startswith("Let the sandbox reach")
        assert thread.send("/permissions").said.count("1. ") == hosts
