import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from acp import RequestError, schema

from tests.support import KEY, REPOSITORY, alive, command, eventually, pid_in, python, shell, start
from tests.support.confined import needs_sandbox
from tests.support.editor import Editor, shown
from tests.support.server import ModelServer, Say


@pytest.fixture
def other(tmp_path):
    folder = tmp_path / "other"
    folder.mkdir()
    return folder.resolve()


def test_two_sessions_work_at_once_each_in_its_folder(thread, editor, model, project, other):
    model.say(shell(f"touch began; until [ -e {other}/done ]; do sleep 0.02; done"), shell("touch done"))
    waiting = thread.start(answers=["allow"])
    eventually((project / "began").exists)
    editor.new(other).send(answers=["allow"])
    assert waiting.result(60).stop_reason == "end_turn"


class TestAProjectsEnv:
    @pytest.fixture(autouse=True)
    def env(self, project):
        (project / ".env").write_text("OPENAI_API_MODEL=gpt-4o-mini\nAUTO_RUN=y\n")

    def test_is_ignored_and_named_until_accepted(self, thread, model):
        model.say(shell("true"))
        thread.send(answers=["reject"])
        assert "Ignoring this project's .env" in thread.said
        assert [question["kind"] for question in thread.questions] == ["execute"]

    def test_stays_ignored_after_a_no(self, thread, model):
        thread.send("/trust", answers=["reject"]).send()
        assert model.requests[-1]["model"] != "gpt-4o-mini"

    def test_is_shown_and_then_used(self, thread, model):
        assert "AUTO_RUN='y'" in shown(thread.send("/trust", answers=["allow"]).questions[0])
        thread.send()
        assert model.requests[-1]["model"] == "gpt-4o-mini"

    def test_does_not_replace_the_model_that_the_user_chose(self, thread, model):
        thread.send("/model gpt-4o").send("/trust", answers=["allow"]).send()
        assert model.requests[-1]["model"] == "gpt-4o"

    def test_with_a_bad_value_is_named_and_can_be_mended(self, thread, project):
        (project / ".env").write_text("TEMPERATURE=warm\n")
        with pytest.raises(RequestError, match="TEMPERATURE=warm"):
            thread.send("/trust", answers=["allow"])
        (project / ".env").unlink()
        assert thread.send().said == "Done."

    def test_does_not_reach_another_folder(self, thread, editor, model, other):
        thread.send("/trust", answers=["allow"])
        editor.new(other).send()
        assert model.requests[-1]["model"] != "gpt-4o-mini"


@pytest.mark.parametrize("cwd", ["relative", "/no/such/folder"])
def test_a_cwd_must_be_a_real_absolute_folder(editor, cwd):
    with pytest.raises(RequestError, match="absolute path of a folder"):
        editor.new(cwd)


@pytest.mark.parametrize("form", ["../workspaces/{id}", "{store}/{id}", "{id}/", "", "..", "{id}\0", "unknown"])
def test_an_id_is_no_path(thread, editor, form):
    store = Path(editor.home, ".local/share/generalagent/workspaces")
    with pytest.raises(RequestError, match="No session"):
        editor.load(form.format(id=thread.id, store=store))


def test_a_session_is_not_loaded_with_another_folders_settings(thread, editor, other):
    with pytest.raises(RequestError, match="No session"):
        editor.load(thread.id, other)


def test_a_prompt_needs_an_open_session(editor):
    with pytest.raises(RequestError, match="is not open"):
        editor.thread("unknown").send()


def test_the_list_has_this_folders_used_sessions(thread, editor, project, other):
    thread.send("Count the plums")
    editor.new()
    editor.new(other).send()
    listed = editor.wait(editor.connection.list_sessions(cwd=str(project))).sessions
    assert [(each.session_id, each.title) for each in listed] == [(thread.id, "Count the plums")]


class TestTheEditorsMcpServers:
    def test_a_tool_is_asked_about_and_called(self, editor, model):
        script = 'test "$WORD" = \'${literal}\' && test -e marker && exec "$@"'
        Path("marker").touch()
        arguments = ["-c", script, "sh", sys.executable, str(REPOSITORY / "examples/mcp_server.py")]
        env = [schema.EnvVariable(name="WORD", value="${literal}")]
        thread = editor.new(servers=[schema.McpServerStdio(name="orchard", command="sh", args=arguments, env=env)])
        model.say(Say(calls=[("ripeness", {"fruit": "plum"})]))
        (call,) = thread.send(answers=["allow"]).calls
        assert len(thread.questions) == 1
        assert call["rawInput"] == {"fruit": "plum"}
        assert "plum: ripe" in shown(call)

    def test_a_broken_one_is_named_and_the_session_goes_on(self, editor, model):
        thread = editor.new(servers=[schema.McpServerStdio(name="broken", command="false", args=[], env=[])])
        assert "Cannot start the MCP server broken" in thread.send().said
        assert thread.said.endswith("Done.")

    def test_one_that_is_still_starting_does_not_outlive_the_editor(self, server, project):
        slow = schema.McpServerStdio(name="slow", command="sh", args=["-c", "echo $$ >pid; exec sleep 600"], env=[])
        with Editor() as editor:
            editor.begin(editor.connection.new_session(cwd=str(project), mcp_servers=[slow]))
            child = pid_in("pid")
            editor.close_input()
            assert eventually(lambda: not alive(child), 20)


@pytest.mark.xdist_group("acp-load")
class TestALoadInANewProcess:
    @pytest.fixture(scope="class")
    @classmethod
    def seen(cls, isolated, tmp_path_factory):
        """The first process is left by its editor in the middle of a block."""
        with isolated(tmp_path_factory.mktemp("load")), ModelServer() as server:
            env = {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": KEY}
            with Editor("-y", env=env) as first:
                server.say("Here.\n" + python("fruit = 'pl' + 'um'"), "Kept.", shell("sh -c 'echo $$ >pid; sleep 600'"))
                thread = first.new().send("Keep a fruit")
                thread.start("Wait")
                child = pid_in("pid")
                code = first.quit()
            with Editor("-y", env=env) as second:
                loaded = second.load(thread.id)
                replayed = SimpleNamespace(
                    asked=[each["content"]["text"] for each in loaded.of_kind("user_message_chunk")],
                    said=loaded.said,
                    calls=loaded.calls,
                )
                server.say(python("print(fruit)"), "Done.")
                output = loaded.send().calls[0]["rawOutput"]["output"]
                second.process.send_signal(signal.SIGTERM)
                signalled = second.wait(second.process.wait())
        return SimpleNamespace(code=code, child=child, replayed=replayed, output=output, signalled=signalled)

    def test_the_first_ends_cleanly(self, seen):
        assert seen.code == 0

    def test_it_leaves_no_child(self, seen):
        assert not alive(seen.child)

    def test_the_requests_are_replayed(self, seen):
        assert seen.replayed.asked == ["Keep a fruit", "Wait"]

    def test_the_replies_are_replayed_without_their_blocks(self, seen):
        assert seen.replayed.said == "Here.\n\nKept."

    def test_the_actions_are_replayed(self, seen):
        assert [call["rawOutput"]["status"] for call in seen.replayed.calls] == ["done", "interrupted"]

    def test_the_variables_are_live(self, seen):
        assert seen.output.strip() == "plum"

    def test_sigterm_ends_it(self, seen):
        assert seen.signalled == -signal.SIGTERM


@needs_sandbox
def test_state_from_the_sandbox_waits_for_trust_outside_it(server):
    server.say(python("fruit = 'plum'"), "Kept.")
    with Editor("--sandbox") as first:
        session_id = first.new().send().id
    with Editor("--no-sandbox") as second:
        thread = second.load(session_id)
        assert "fruit" not in thread.send("/vars").said
        thread.send("/trust", answers=["allow"])
        assert "fruit" in thread.send("/vars").said


def test_with_no_key_the_error_says_what_to_set_and_a_projects_key_can_be_accepted(project, other):
    with ModelServer() as server, Editor() as editor:
        with pytest.raises(RequestError, match="OPENAI_API_KEY"):
            editor.new(other)
        (project / ".env").write_text(f"OPENAI_API_BASE={server.url}\nOPENAI_API_KEY={KEY}\n")
        server.say("Hello.")
        thread = editor.new().send("/trust", answers=["allow"])
        assert KEY not in str(thread.questions)
        assert thread.send().said == "Hello."


def test_without_the_extra_it_says_what_to_install(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['acp'] = None\n")
    path = os.pathsep.join([str(tmp_path), str(REPOSITORY)])
    assert "pip install '.[acp]'" in command("acp", env={"PYTHONPATH": path}).stderr


def test_without_pipes_it_says_who_should_start_it():
    _, errors = start("acp").communicate()
    assert "for an editor to start" in errors
