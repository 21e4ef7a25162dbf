"""What blocks did to the shell is still there after two restarts."""

import subprocess

import pytest

from generalagent.runtime.bash_state import Dump
from tests.support import act, shell
from tests.support.undoing import undo

SHELL = {
    "last folder": ("mkdir a b; cd a; cd ../b", "cd - >/dev/null; echo ${PWD##*/}", "a"),
    "folder stack": ("mkdir 'a a' b; pushd 'a a'; pushd ../b", "popd >/dev/null; echo ${PWD##*/}", "a a"),
    "option": ("touch f; set -f", "echo *", "*"),
    "trap": ("trap 'echo \"it'\\''s\"\necho caught' USR1", "kill -USR1 $$", "it's\ncaught"),
    "exported function": ("f() { echo 1; }; export -f f", "bash -c f", "1"),
    "variable that is no longer exported": ("export -n HOME", "printenv HOME || echo none", "none"),
    "arguments": ("set -- 'a b' $'c\\nd'", 'echo "$# $2"', "2 c\nd"),
    "error that drops the line": ("kept=1; echo ${m[a b]}", "echo $kept", "1"),
    "alias": ("alias hi='echo ho'", "hi", "ho"),
    "limit": ("ulimit -Sn 200", "ulimit -Sn", "200"),
}


@pytest.mark.parametrize(("before", "check", "expected"), SHELL.values(), ids=SHELL)
def test_the_shell_comes_back_as_it_was(agent, reopen, before, check, expected):
    act(agent, shell(before))
    agent = reopen(agent)
    act(agent, shell("true"))
    assert act(reopen(agent), shell(check)) == expected


def test_variables_come_back_when_each_is_asked_for_by_name_as_in_bash_3(agent, reopen, monkeypatch):
    monkeypatch.setattr("generalagent.runtime.bash.FIRST_TO_DECLARE_ALL", 99)
    act(agent, shell("export E=1; list=(x 'y z'); IFS=o; f() { printenv E; }"))
    assert act(reopen(agent), shell('f; echo "${list[1]}"')) == "1\ny z"


def test_values_as_bash_3_writes_them_are_read():
    variables = 'declare -x E="a\\\nb\\\\"\ndeclare -a list=\'([0]="x" [1]="y\\\nz")\'\n'
    state = Dump.parse("\0".join(["/", "", "", "", variables, "", "", "end"])).state
    script = "\n".join([*state["variables"].values(), 'printf %s "$E" "${list[1]}"'])
    assert subprocess.check_output(["bash", "-c", script], text=True) == "a\nb\\y\nz"


def test_the_shell_is_in_a_folder_that_undo_made_again(agent):
    act(agent, shell("mkdir a d; echo back > d/f; cd a; cd ../d"))
    act(agent, shell("rm -r ../d"))
    undo(agent)
    assert act(agent, shell("cat f; echo ${OLDPWD##*/}")) == "back\na"
