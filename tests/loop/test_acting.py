"""Several actions in one reply."""

import asyncio
import signal
from dataclasses import replace

import pytest

from generalagent import Agent
from generalagent.approval import Decision
from generalagent.errors import ModelError
from generalagent.events import Notice
from generalagent.settings import Settings
from tests.support import eventually, make_agent, python, sent, shell, start, turn
from tests.support.server import Say

FOR_ALL = Decision(True, for_all=True)


def write(name, content="x"):
    return f"```file write {name}\n{content}\n```"


def edit(name, old, new):
    return f"```file edit {name}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"


def read(name):
    return f"```file read {name}\n```"


def together(*blocks):
    return "\n".join(blocks)


def statuses(agent):
    return [message.status for message in agent.messages if message.kind == "result"]


def answering(answer):
    """An agent that always gets one answer, and the list of what it asks about."""
    asked = []

    def approve(action):
        asked.append(action)
        return answer

    return make_agent(approve=approve), asked


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def test_actions_run_in_order(agent):
    result = turn(agent, together(write("a", "one"), python("x = open('a').read()"), python("print(x)")), "Done.")
    assert result.used_tools[-1].output.strip() == "one"


@pytest.mark.parametrize("setback", [shell("false"), read("missing")])
def test_a_failure_skips_later_changes_but_not_reads(agent, project, setback):
    (project / "there").write_text("here")
    turn(agent, together(setback, write("a"), read("there")), "Done.")
    assert statuses(agent) == ["failed", "skipped", "done"]
    assert not (project / "a").exists()


def test_both_sides_are_told_of_a_skip(agent):
    events = []
    turn(agent, together(shell("false"), write("a")), "Done.", events=events)
    assert "An earlier shell block failed" in sent(agent)
    assert [event.status for event in events if event.type == "action_finished"] == ["failed", "skipped"]


def test_a_refusal_skips_later_changes():
    agent, asked = answering(False)
    turn(agent, together(write("a"), write("b")), "Fine.")
    assert statuses(agent) == ["declined", "skipped"]
    assert len(asked) == 1


def test_a_question_to_the_user_ends_the_actions(agent):
    result = turn(agent, together("```ask\nWhich?\n```", write("a")))
    assert result.text == "Which?"
    assert statuses(agent) == ["done", "skipped"]


def test_an_approver_sees_each_action_unless_it_answers_for_all():
    agent, asked = answering(True)
    turn(agent, together(write("a"), write("b")), "Done.")
    assert [len(action.following) for action in asked] == [1, 0]


def test_all_are_shown_once_before_the_question():
    events = []
    turn(answering(FOR_ALL)[0], together(write("a"), write("b")), "Done.", events=events)
    steps = [event.type for event in events if event.type in ("action_proposed", "action_started")]
    assert steps == ["action_proposed", "action_proposed", "action_started", "action_started"]


def test_an_answer_does_not_cover_a_diff_that_has_changed_since(project):
    agent, asked = answering(FOR_ALL)
    turn(agent, together(shell("echo precious > a"), write("a")), "Done.")
    assert "-precious" in asked[1].preview


def test_an_edit_that_cannot_be_shown_yet_is_asked_about_in_its_time(project):
    agent, asked = answering(FOR_ALL)
    turn(agent, together(shell("echo old > a"), edit("a", "old", "new")), "Done.")
    assert "+new" in asked[1].preview


def test_a_five_file_change_takes_five_requests_and_two_approvals(project):
    names = [f"part{number}.py" for number in range(5)]
    for name in names:
        (project / name).write_text("RATE = 1\n")
    agent, asked = answering(FOR_ALL)
    turn(
        agent,
        "```file search\nRATE\n```",
        together(*map(read, names)),
        together(*(edit(name, "RATE = 1", "RATE = 2") for name in names)),
        shell("test $(cat part*.py | grep -c 'RATE = 2') = 5"),
        "Done.",
    )
    assert set(statuses(agent)) == {"done"}
    assert len(agent.model.requests) == 5
    assert len(asked) == 2


def test_a_native_call_runs_beside_blocks_even_after_one_fails(server):
    server.say(Say(shell("false"), calls=[("add", {"a": 1, "b": 2})]), "Done.")
    result = asyncio.run(Agent.default(auto_run=True, tools=[add]).run("go", None))
    assert [(used.name, used.status) for used in result.used_tools] == [("shell", "failed"), ("add", "done")]
    assert [message["role"] for message in server.requests[-1]["messages"][2:]] == ["assistant", "tool", "user"]


def test_a_call_after_an_imitated_result_does_not_run(server):
    server.say(Say(shell("true") + "\nOutput: 1", calls=[("add", {"a": 1, "b": 2})]), "Done.")
    result = asyncio.run(Agent.default(auto_run=True, tools=[add]).run("go", None))
    assert [used.name for used in result.used_tools] == ["shell"]


@pytest.mark.parametrize("reply", [shell("true") + "\nThat checks it.", "```sh\ntrue\n```\nOutput: 1"])
def test_usage_is_the_providers_own_count(server, reply):
    server.say(Say(reply, delay=0.02), "Done.")
    assert not asyncio.run(Agent.default(auto_run=True).run("go", None)).usage.estimated


def test_a_stream_that_stalls_after_its_end_does_not_hold_up_the_action(server, monkeypatch):
    monkeypatch.setattr("generalagent.loop.reply._TIME_TO_END", 0.05)
    server.say(Say(shell("true") + "\nOutput: 1\n", finish="stall"), "Done.")
    assert asyncio.run(Agent.default(auto_run=True).run("go", None)).used_tools[0].status == "done"


def test_a_kill_loses_only_the_action_that_ran(server, project, tmp_path):
    server.say(together(python("x = 7"), shell("touch began; sleep 60"), shell("touch never")))
    process = start("-y", "--workspace", tmp_path / "w", "go")
    eventually((project / "began").exists)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    agent = make_agent(tmp_path / "w")
    assert statuses(agent) == ["done", "interrupted", "skipped"]
    assert turn(agent, python("x"), "Done.").used_tools[0].output.strip() == "7"
    assert not (project / "never").exists()


def test_whole_blocks_run_when_the_last_is_unfinished(agent):
    turn(agent, together(shell("true"), "```shell run\necho 'half"), "Done.")
    assert statuses(agent) == ["done"]
    assert "Your last block was not run" in sent(agent)


def test_a_call_written_as_text_is_asked_for_again(agent):
    assert turn(agent, '<tool_call>{"name": "shell"}</tool_call>', "Done.").text == "Done."


def test_a_model_that_only_writes_calls_as_text_is_named_as_the_cause(agent):
    with pytest.raises(ModelError, match="tool calls as text"):
        turn(agent, *['<tool_call>{"name": "shell"}</tool_call>'] * 3)


@pytest.mark.parametrize("failing", [shell("date +%s.%N; false"), python("1/0")])
def test_the_same_failure_is_pointed_out_and_then_stops_the_turn(agent, failing):
    result = turn(agent, *[failing] * 12)
    assert result.stop_reason == "repeating"
    assert len(result.used_tools) == 5
    assert "failed 3 times" in sent(agent)


@pytest.mark.parametrize(
    "replies",
    [
        [shell("true")] * 6,
        [reply for n in range(6) for reply in (shell("false"), write("a", n))],
        [shell("echo try $((++n)); false")] * 6,
    ],
    ids=["successes", "a change between", "other output"],
)
def test_other_repeats_go_on(agent, replies):
    assert turn(agent, *replies, "Done.").stop_reason == "done"


def test_a_block_can_ask_for_more_time(monkeypatch):
    monkeypatch.setattr("generalagent.settings._USUAL_TIMEOUT", 0.05)
    agent = make_agent(settings=replace(Settings.load(), timeout=0.05))
    assert turn(agent, "```shell run timeout=30\nsleep 0.2\n```", "Done.").used_tools[0].status == "done"


def test_no_block_gets_more_time_than_the_user_has_set():
    agent = make_agent(settings=Settings.load({"GENERALAGENT_TIMEOUT": "0.2"}))
    used = turn(agent, "```shell run timeout=30\nsleep 20\n```", "Done.").used_tools[0]
    assert used.status == "timeout"
    assert "No block can have longer" in used.output


def test_an_unknown_option_is_named(agent):
    assert "'quietly' is not known" in turn(agent, "```shell run quietly\nls\n```", "Done.").used_tools[0].output


def test_the_same_success_before_each_failure_is_no_remedy(agent):
    assert turn(agent, *[f"{shell('cd .')}\n{shell('false')}"] * 12).stop_reason == "repeating"


def test_a_marked_block_that_nothing_runs_is_asked_for_again(agent):
    turn(agent, "```javascript run\nconsole.log(1)\n```", "Done.")
    assert "Nothing here runs that language" in sent(agent)


def test_the_user_is_told_of_actions_dropped_after_a_guessed_result(agent):
    events = []
    turn(agent, f"{shell('true')}\nOutput: 3\n{write('a')}\n{write('b')}", "Done.", events=events)
    notices = [event.text for event in events if isinstance(event, Notice)]
    assert sum("later actions are dropped" in text for text in notices) == 1
