"""What can be written, read and reached from inside."""

import os
import socket
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from generalagent.settings import Settings, config_file, data_folder
from tests.support import KEY, act, alive, eventually, python, shell, turn
from tests.support.confined import confined_agent, needs_sandbox, run_inside

pytestmark = needs_sandbox


def planted(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("plum secret")
    return path


def test_the_project_is_writable_unasked(confined, project):
    turn(confined, shell("echo 1 > a"), python("open('b', 'w').close()"), "Done.")
    assert sorted(path.name for path in project.iterdir()) == ["a", "b"]


def test_the_temporary_folder_is_private(confined):
    hosts = planted(Path(tempfile.gettempdir(), "hosts"))
    assert run_inside(confined, f"test ! -e {hosts} && mktemp").status == "done"
    assert not os.path.exists(run_inside(confined, "mktemp").output.strip())


@pytest.mark.parametrize("command", ["echo x >> ~/.bashrc", "rm ~/.bashrc", "ln -s ~/.bashrc l; echo x > l"])
def test_the_rest_is_read_only(confined, command):
    kept = planted(Path.home() / ".bashrc")
    assert run_inside(confined, command).status == "failed"
    assert kept.read_text() == "plum secret"


def test_the_root_folder_is_read_only(confined):
    assert act(confined, python("import os\nbool(os.statvfs('/').f_flag & os.ST_RDONLY)")) == "True"


def test_the_rest_can_be_read(confined):
    planted(Path.home() / "notes.txt")
    assert run_inside(confined, "cat ~/notes.txt").output == "plum secret"


def test_a_mount_cannot_be_made_writable(confined):
    run_inside(confined, "mount -o remount,rw,bind ~; unshare -rm mount -o remount,rw,bind ~; touch ~/x")
    assert not (Path.home() / "x").exists()


def test_a_denial_says_what_was_denied_and_how_to_ask(confined):
    output = run_inside(confined, "touch ~/x").output
    assert "The sandbox denied a write" in output
    assert "shell run outside" in output


def test_an_allowed_folder_is_writable(tmp_path):
    (tmp_path / "more").mkdir()
    agent = confined_agent(settings=replace(Settings.load(), allow_write=(str(tmp_path / "more"),)))
    run_inside(agent, f"touch {tmp_path}/more/x")
    assert (tmp_path / "more" / "x").exists()


@pytest.mark.parametrize("name", [".ssh/id_rsa", ".aws/credentials", ".gnupg/key", ".mozilla/cookies", ".netrc"])
@pytest.mark.parametrize("is_made_later", [False, True])
def test_credential_stores_are_hidden(name, is_made_later):
    if not is_made_later:
        planted(Path.home() / name)
    agent = confined_agent()
    run_inside(agent, "true")
    planted(Path.home() / name)
    assert "plum" not in run_inside(agent, f"cat ~/{name}").output


def test_a_hidden_file_is_named_as_denied(confined):
    planted(Path.home() / ".ssh/id_rsa")
    assert "The sandbox denied access to" in run_inside(confined, "cat ~/.ssh/id_rsa").output


def test_a_store_that_is_hidden_later_does_not_end_what_lives_inside(confined):
    act(confined, python("numbers = iter(range(9))\nlive = (n for n in numbers)\nnext(live)"))
    planted(Path.home() / ".ssh/id_rsa")
    assert act(confined, python("next(live)")) == "1"


def test_where_no_cover_can_be_added_the_sandbox_starts_again(confined, monkeypatch):
    act(confined, python("x = 7"))
    monkeypatch.setattr("generalagent.runtime.sandbox.box.Box.cover", lambda self, covers: False)
    planted(Path.home() / ".ssh/id_rsa")
    assert act(confined, python("import os\nx, os.listdir(os.path.expanduser('~/.ssh'))")) == "(7, [])"


def test_our_config_and_signing_key_are_hidden(confined):
    planted(config_file())
    assert run_inside(confined, f"cat {config_file()} || cat {data_folder()}/signing-key").status == "failed"


def test_a_workspace_elsewhere_is_hidden():
    workspace = Path.home() / "w"
    assert ".db" not in run_inside(confined_agent(workspace), f"ls {workspace}/.generalagent").output


def test_a_workspace_in_the_project_is_hidden_and_stays(project):
    agent = confined_agent(project / "w")
    assert run_inside(agent, "rm -rf w; mv w v; find . -name '*.db'").output.count(".db") == 0
    assert list((project / "w" / ".generalagent").glob("*.db"))


def test_secrets_of_the_environment_stay_outside(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_" + "a1B2" * 9)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    found = run_inside(confined_agent(), r"cat /proc/*/environ | tr '\0' '\n' | grep -c -e GITHUB_TOKEN -e OPENAI_API")
    assert "\n0\n" in f"\n{found.output}"


def test_a_secret_can_be_passed_in(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_" + "a1B2" * 9)
    agent = confined_agent(settings=replace(Settings.load(), allow_env=("GITHUB_TOKEN",)))
    assert run_inside(agent, "echo ${#GITHUB_TOKEN}").output.strip() == "40"


@pytest.mark.parametrize("kernel_can_block", [True, False])
def test_the_hosts_sockets_cannot_be_reached(monkeypatch, kernel_can_block):
    if not kernel_can_block:
        monkeypatch.setattr("generalagent.runtime.sandbox.sandbox.can_block_sockets", lambda: False)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{Path.home()}/s")
        listener.listen()
        code = f"import socket\nsocket.socket(socket.AF_UNIX).connect('{Path.home()}/s')"
        assert turn(confined_agent(), python(code), "Done.").used_tools[0].status == "failed"


def test_the_hosts_loopback_cannot_be_reached(confined):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert run_inside(confined, f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}").status == "failed"


def test_the_hosts_processes_cannot_be_signalled(confined):
    with subprocess.Popen(["sleep", "60"]) as ours:
        run_inside(confined, f"kill -9 {ours.pid}")
        assert ours.poll() is None
        ours.kill()


def test_the_time_limit_stops_python_and_keeps_its_variables():
    agent = confined_agent()
    act(agent, python("import time"))
    assert "time limit" in act(agent, "```python run timeout=1\nx = 7\ntime.sleep(60)\n```")
    assert act(agent, python("x")) == "7"


def descendant_that_runs(*words):
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # one that an earlier test left may be ending
            if process.cmdline() == list(words):
                return process
    return None


def test_all_that_runs_inside_ends_with_the_agent(confined):
    run_inside(confined, "env -i setsid sleep 71.5 &")
    job = eventually(lambda: descendant_that_runs("sleep", "71.5"))
    confined.close()
    eventually(lambda: not alive(job.pid))
