"""Background jobs, through the Agent's methods."""

import asyncio
from dataclasses import replace

import pytest

from generalagent.settings import Settings
from tests.support import act, alive, eventually, make_agent, pid_in, sent, shell, turn
from tests.support.confined import confined_agent, needs_sandbox


@pytest.fixture(params=[make_agent, pytest.param(confined_agent, marks=needs_sandbox)])
def either(request):
    made = request.param(settings=replace(Settings(), timeout=1))
    yield made
    made.close()


def checked(agent):
    asyncio.run(agent.check_jobs())
    return agent.jobs()


def test_a_job_is_named_by_its_command(either):
    act(either, shell("sleep 100 | cat -n &\nmkdir sub; cd sub"))
    assert [job.command for job in checked(either)] == ["sleep 100 | cat -n"]


def test_jobs_of_different_blocks_have_their_own_output(either):
    says = "(echo {0}1; until test -e go-on; do sleep 0.02; done; echo {0}2) &"
    act(either, shell(says.format("a")), shell(says.format("b")), shell("echo other; touch go-on; wait"))
    assert [either.job_output(number) for number in (1, 2)] == ["a1\na2\n", "b1\nb2\n"]


def test_what_a_job_prints_during_a_block_is_in_its_result(either):
    act(either, shell("(until test -e go-on; do sleep 0.02; done; echo late) &"))
    assert "late" in act(either, shell("touch go-on; wait"))


def test_the_model_hears_of_an_end_at_its_next_step(either):
    act(either, shell("(sleep 0.2; exit 3) &"), shell("sleep 0.5"))
    assert "has ended with exit status 3" in sent(either)


def test_a_block_can_still_wait_for_a_job_that_was_reported(either):
    act(either, shell("(sleep 0.1; exit 3) & job=$!"))
    eventually(lambda: checked(either)[0].is_over)
    assert act(either, shell("wait $job; echo $?")) == "3"


def test_a_job_is_shown_and_stopped_after_a_timeout_has_replaced_bash(either):
    act(either, shell("(trap '' TERM; sleep 0.3; echo late; sleep 100) &"), shell("sleep 100"), shell("true"))
    assert [job.state for job in checked(either)] == ["running"]
    assert either.job_output(1) == "late\n"
    asyncio.run(either.stop_job(1))
    assert [job.state for job in checked(either)] == ["stopped"]


@pytest.mark.parametrize("code", ["sleep 100 & disown", "(sleep 100 &)", "setsid -f sleep 100"])
def test_a_job_that_has_left_the_shell_is_found_and_stopped(either, code):
    act(either, shell(f"{code}; sleep 0.1"))
    assert [job.command for job in asyncio.run(either.find_jobs())] == ["sleep 100"]
    asyncio.run(either.stop_job(1))
    assert [job.state for job in asyncio.run(either.find_jobs())] == ["stopped"]


def test_stopping_ends_a_jobs_children(agent):
    act(agent, shell("(sleep 100 & echo $! > child; wait) &"))
    child = pid_in("child")
    asyncio.run(agent.stop_job(1))
    assert not alive(child)


def test_an_end_is_noticed_after_its_bash_has_gone(either):
    act(either, shell("sleep 0.3 & exit"))
    eventually(lambda: checked(either)[0].is_over)


def test_a_resume_speaks_of_lost_jobs_once(agent, reopen):
    act(agent, shell("sleep 100 &"))
    agent = reopen(reopen(agent))
    turn(agent, "Fine.")
    assert sent(agent).count("not restarted") == 1


def test_a_resume_speaks_of_a_job_from_an_earlier_turn(agent, reopen):
    act(agent, shell("sleep 100 &"))
    turn(agent, "Fine.")
    agent = reopen(agent)
    turn(agent, "Fine.")
    assert "not restarted: sleep 100" in sent(agent)


def test_a_resume_says_nothing_of_a_job_that_had_ended(agent, reopen):
    act(agent, shell("sleep 100 &"), shell("kill %1; wait"))
    agent = reopen(agent)
    turn(agent, "Fine.")
    assert "not restarted" not in sent(agent)


def test_with_no_terminal_nothing_is_handed_over(agent, project):
    assert "no terminal to hand this to" in act(agent, "```shell run terminal\ntouch ran\n```")
    assert not (project / "ran").exists()


@pytest.mark.parametrize("earlier", ["true", "sleep 100 &"])
@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("setsid sh -c 'sleep 0.1; exit 3'; echo $?", "3"),
        ("shopt -s lastpipe; echo a | read last; echo $last", "a"),
        ("python -c 'import signal as s; s.signal(2, s.SIG_DFL); s.raise_signal(2)'; echo $?", "130"),
        ("[[ -o monitor ]] || echo off", "off"),
    ],
)
def test_a_block_that_starts_no_job_works_as_a_script_does(agent, earlier, code, printed):
    assert act(agent, shell(earlier), shell(code)) == printed


def test_a_job_in_a_session_of_its_own_keeps_its_id(either):
    assert "there" in act(either, shell("setsid sleep 100 & sleep 0.1; kill -0 $! && echo there"))
    assert [job.state for job in asyncio.run(either.find_jobs())] == ["running"]


def test_a_job_that_is_no_group_is_followed_and_stopped_with_its_children(either):
    act(either, shell("setsid true; (sleep 100 & echo $! > child; wait) &"))
    pid_in("child")
    assert [job.state for job in checked(either)] == ["running"]
    asyncio.run(either.stop_job(1))
    assert act(either, shell("ps -o stat= -p $(cat child) | grep -v Z || echo gone")) == "gone"
