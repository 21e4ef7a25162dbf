import subprocess
from dataclasses import replace

import pytest

from generalagent.settings import Settings
from tests.support import act, alive, eventually, make_agent, pid_in, python, sent, shell, turn


def test_directory_variables_and_functions_persist(agent, project):
    act(agent, shell("mkdir sub; cd sub; a=1; declare -a b=(x 'y z'); f() { echo \"$a ${b[1]}\"; }"))
    assert act(agent, shell("f; pwd")) == f"1 y z\n{project}/sub"


def test_there_is_one_working_directory(agent, project):
    assert (
        act(agent, shell("mkdir -p a/b; cd a"), python("import os; print(os.getcwd()); os.chdir('b')"))
        == f"{project}/a"
    )
    assert act(agent, shell('pwd; rmdir "$PWD"')) == f"{project}/a/b"
    assert act(agent, python("print(os.getcwd())")) == str(project)


@pytest.mark.parametrize(
    "code",
    [
        "true && cat <<EOF\n$((1 + 1)) $(echo two)\nEOF",
        "case abc in\n  a*) echo yes ;;\n  *) echo no ;;\nesac",
        "echo 'a!b' \"$#\"; printf 'no newline'",
        "for i in 1 2; do echo $i; done | sort -r",
        "echo out; echo err >&2; echo out",
    ],
)
def test_the_same_as_plain_bash(agent, code):
    plain = subprocess.run(["bash", "-c", code], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert act(agent, shell(code)) == plain.stdout.strip()


@pytest.mark.parametrize("code", ["cat", "read -p 'Name? ' name", "read -s pw </dev/tty"])
def test_wanting_input_returns_at_once_and_says_why(agent, code):
    assert "no terminal and no input" in act(agent, shell(code))


def test_git_log_needs_no_pager(agent):
    setup = "git init -q; git -c user.name=a -c user.email=a@b.c commit -q --allow-empty -m first"
    assert "first" in act(agent, shell(f"{setup}; git --paginate log"))


@pytest.mark.parametrize(
    ("code", "report"),
    [
        ("false", "status 1"),
        ("set -e\nfalse\necho later", "status 1"),
        ("exit 7", "status 7"),
        ("set -u; echo $nothing", "unbound"),
        ("if then", "syntax error"),
    ],
)
def test_a_failure_is_reported_and_state_is_kept(agent, code, report):
    used = turn(agent, shell(f"x=kept; f() {{ echo $x; }}\n{code}"), "ok").used_tools[0]
    assert used.status == "failed"
    assert report in used.output
    assert "later" not in used.output
    assert act(agent, shell("false; f")) == "kept"


@pytest.mark.parametrize(
    "code",
    [
        "exec >/dev/null 2>&1",
        "exec <&- >&- 2>&-",
        "exec sleep 0",
        "set -euxo pipefail",
        "set -C; set -a; IFS=o",
        "echo() { :; }; printf() { :; }; source() { :; }; unset -f echo",
        "trap 'echo bye' EXIT; trap 'echo dbg' DEBUG",
        "kill -9 $$",
        "kill 0",
        "break; continue; return 3",
        "PATH=",
        'rm -rf "$TMPDIR"/generalagent-*/*',
    ],
)
def test_a_block_cannot_spoil_the_next(agent, code):
    assert act(agent, shell(code), shell("false; echo fine")) == "fine"


def test_a_background_job_lives_between_blocks_and_ends_with_the_agent(agent):
    detach = 'os.setsid(), open("d", "w").write(str(os.getpid())), time.sleep(100)'
    daemon = f"python3 -c 'import os, time; os.fork() or ({detach})'"
    act(agent, shell(f"sleep 100 & echo $! > job\n{daemon} &"), shell("exit 1"), shell("true"))
    pids = [pid_in("job"), pid_in("d")]
    assert all(map(alive, pids))
    agent.close()
    assert not any(map(alive, pids))


def test_a_chatty_background_job_never_stalls(agent, project):
    act(agent, shell("(sleep 0.2; seq 200000; touch finished) &"))
    eventually((project / "finished").exists)
    assert act(agent, shell("echo mine")).endswith("200000\n[from this block]\nmine")


@pytest.mark.parametrize(
    "endless",
    [
        "sh -c 'echo $$ > pid; exec yes' | cat > /dev/null",
        "echo $$ > pid; f() { while :; do :; done; }; f",
        "sh -c 'trap \"\" TERM INT; echo $$ > pid; while :; do sleep 1; done'",
    ],
)
def test_the_time_limit_stops_the_whole_block_and_spares_earlier_jobs(project, endless):
    agent = make_agent(settings=replace(Settings(), timeout=1))
    act(agent, shell("sleep 100 & echo $! > job"))
    assert "time limit" in act(agent, shell(f"x=kept\n{endless}\ntouch later"))
    assert not alive(pid_in("pid"))
    assert alive(pid_in("job"))
    assert not (project / "later").exists()
    assert act(agent, shell("echo $x")) == "kept"


def test_a_command_that_the_time_limit_stops_is_not_taken_for_a_background_job():
    agent = make_agent(settings=replace(Settings(), timeout=0.5))
    act(agent, shell("sleep 100"))
    assert "background jobs" not in sent(agent).partition("sleep 100")[2]
