import time

import pytest
from acp import RequestError

from tests.support import KEY, eventually, python, shell
from tests.support.editor import diffs, shown
from tests.support.pictures_made import png
from tests.support.server import Refusal, Say


def test_text_streams_in_pieces(thread, model):
    model.say("One plum\nand two pears.")
    thread.send()
    assert thread.said == "One plum\nand two pears."
    assert len(thread.of_kind("agent_message_chunk")) > 1
    assert thread.response.stop_reason == "end_turn"


def test_reasoning_is_a_thought(thread, model):
    model.say(Say("Four.", reasoning="Two and two."))
    assert thread.send().text_of("agent_thought_chunk") == "Two and two."


def test_a_picture_on_the_web_is_only_a_link(thread, model):
    model.say(Say("See ![it](https://example.com/?data)", reasoning="<img src=//example.com>"))
    thread.send()
    assert thread.said == "See \\![it](https://example.com/?data)"
    assert thread.text_of("agent_thought_chunk") == "\\<img src=//example.com>"


def test_an_action_is_a_tool_call_and_no_text(thread, model):
    model.say("Look.\n" + shell("echo $((6 * 7))"))
    (call,) = thread.send(answers=["allow"]).calls
    assert (call["kind"], call["title"], call["status"]) == ("execute", "shell: echo $((6 * 7))", "completed")
    assert "42" in shown(call)
    assert thread.said == "Look.\n\nDone."


def test_an_example_stays_in_the_message(thread, model):
    model.say("Like so:\n```python\nprint(1)\n```\n")
    assert "```python\nprint(1)\n```" in thread.send().said
    assert thread.calls == []


def test_output_is_shown_while_the_action_runs(thread, model, project):
    model.say(shell("echo $((6 * 7)); until [ -e go ]; do sleep 0.02; done"))
    turn = thread.start(answers=["allow"])
    eventually(lambda: thread.calls and "42" in shown(thread.calls[0]))
    assert thread.calls[0]["status"] == "in_progress"
    (project / "go").touch()
    turn.result(60)


def test_a_failed_action_says_why(thread, model):
    model.say("```file read missing.txt\n```")
    (call,) = thread.send().calls
    assert call["status"] == "failed"
    assert "No such file" in shown(call)


def test_a_read_has_its_place(thread, model, project):
    (project / "a.txt").write_text("1\n2\n3\n")
    model.say("```file read a.txt 2-3\n```")
    (call,) = thread.send().calls
    assert call["kind"] == "read"
    assert call["locations"] == [{"path": str(project / "a.txt"), "line": 2}]


def test_an_edit_is_asked_about_with_its_old_and_new_text(thread, model, project):
    (project / "a.txt").write_bytes(b"plum\r\n")
    model.say("```file append a.txt\npear\n```")
    thread.send(answers=["allow"])
    wanted = [{"type": "diff", "path": str(project / "a.txt"), "oldText": "plum\r\n", "newText": "plum\r\npear\r\n"}]
    assert diffs(thread.questions[0]) == wanted
    assert diffs(thread.calls[0]) == wanted


def test_a_later_edit_starts_from_the_earlier_one(thread, model):
    model.say("```file write a.txt\nplum\n```\n```file append a.txt\npear\n```")
    thread.start()
    eventually(lambda: thread.questions)
    first, second = thread.calls
    assert "oldText" not in diffs(first)[0]
    assert diffs(second)[0]["oldText"] == "plum\n"


def test_a_key_in_an_edited_file_is_masked(thread, model, project):
    (project / "a.txt").write_text(f"key = {KEY}\n")
    model.say("```file append a.txt\npear\n```")
    thread.send(answers=["allow"])
    assert KEY not in str([thread.updates, thread.questions])
    assert "cannot be undone" in shown(thread.questions[0])


def test_hidden_characters_in_an_edit_are_spelled_out(thread, model):
    model.say("```file write a.txt\nplum\u202e\n```")
    assert "\\u202e" in shown(thread.send(answers=["reject"]).questions[0])


def test_a_picture_in_a_result_reaches_the_editor(thread, model, project):
    (project / "a.png").write_bytes(png())
    model.say("```file read a.png\n```")
    assert thread.send().calls[0]["content"][-1]["content"]["mimeType"] == "image/png"


def test_the_agents_question_is_a_message(thread, model):
    model.say("```ask\nWhich fruit?\n```")
    assert thread.send().said.strip() == "Which fruit?"
    assert thread.calls == []


def test_a_plan_is_followed_step_by_step(thread, model):
    model.say("```plan\n- pick\n- eat\n```", "Picked.\nDONE", "Eaten.\nDONE")
    plans = [[entry["status"] for entry in plan["entries"]] for plan in thread.send().of_kind("plan")]
    assert plans == [["in_progress", "pending"], ["completed", "in_progress"], ["completed", "completed"]]


def test_a_sub_agent_works_inside_its_call(thread, model):
    model.say("```delegate\nCount the plums.\n```", "Counting.\n" + shell("echo 7"), "Seven plums.", "It says 7.")
    delegation, inner = thread.send(answers=["allow"]).calls
    assert "Seven plums." in shown(delegation)
    assert inner["title"] == "Sub-agent: shell: echo 7"
    assert thread.said.strip() == "It says 7."


def test_usage_is_reported(thread):
    (usage,) = thread.send().of_kind("usage_update")
    assert 0 < usage["used"] < usage["size"]
    assert usage["cost"]["currency"] == "USD"
    assert thread.response.field_meta["generalagent"]["usage"]["totalTokens"] > 0


def test_a_reply_that_is_cut_off_stops_for_tokens(thread, model):
    model.say(Say("And so", finish="length"))
    assert thread.send().response.stop_reason == "max_tokens"


def test_the_step_limit_is_a_stop_reason(thread, model):
    model.default = "```file list\n```"
    assert thread.send().response.stop_reason == "max_turn_requests"


def test_a_providers_refusal_is_an_error_that_the_session_outlives(thread, model):
    model.say(Refusal(400, "no plums today"))
    with pytest.raises(RequestError, match="no plums today"):
        thread.send()
    assert thread.send().said == "Done."


def test_what_a_tool_prints_stays_out_of_the_protocol(thread, model, editor):
    model.say(Say(calls=[("noisy", {})]))
    (call,) = thread.send().calls
    assert "by print" in shown(call)
    assert "by descriptor" in editor.stderr()
    assert "by child" in editor.stderr()
    assert "printed on import" in editor.stderr()


class TestCancel:
    def cancelled(self, thread, once, answers=()):
        turn = thread.start(answers=answers)
        eventually(once, 60)
        thread.cancel()
        return turn.result(60).stop_reason

    def test_stops_a_reply(self, thread, model):
        model.say(Say("Let me think.\nHm", finish="stall"))
        assert self.cancelled(thread, lambda: thread.said) == "cancelled"

    def test_stops_a_block_and_keeps_its_variables(self, thread, model, project):
        model.say(python("import time\nfruit = 'plum'\nopen('began', 'w').close()\ntime.sleep(600)"))
        assert self.cancelled(thread, (project / "began").exists, ["allow"]) == "cancelled"
        assert thread.calls[0]["status"] == "failed"
        assert "fruit" in thread.send("/vars").said

    def test_answers_an_open_question_with_no(self, thread, model, project):
        model.say(shell("touch ran"))
        assert self.cancelled(thread, lambda: thread.questions) == "cancelled"
        assert thread.calls[0]["status"] == "failed"
        assert not (project / "ran").exists()

    def test_leaves_a_sync_tool(self, thread, model):
        model.say(Say(calls=[("sleepy", {})]))
        assert self.cancelled(thread, lambda: thread.calls and "dozing" in shown(thread.calls[0])) == "cancelled"

    def test_spares_another_sessions_sync_tool(self, thread, model, editor):
        other = editor.new()
        model.say(Say(calls=[("sleepy", {})]))
        turn = thread.start()
        eventually(lambda: thread.calls and "dozing" in shown(thread.calls[0]))
        other.cancel()
        time.sleep(0.4)
        is_running = not turn.done()
        thread.cancel()
        assert is_running

    def test_right_after_the_prompt(self, thread, model):
        model.default = Say("Hm. ", finish="stall")
        assert self.cancelled(thread, lambda: True) == "cancelled"

    def test_between_prompts_does_nothing(self, thread):
        thread.cancel()
        assert thread.send().response.stop_reason == "end_turn"
