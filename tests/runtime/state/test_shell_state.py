"""What blocks did to the shell is still there after two restarts."""

import pytest

from tests.support import act, shell

SHELL = {
    "last folder": ("mkdir a b; cd a; cd ../b", "cd - >/dev/null; echo ${PWD##*/}", "a"),
    "folder stack": ("mkdir 'a a' b; pushd 'a a'; pushd ../b", "popd >/dev/null; echo ${PWD##*/}", "a a"),
    "option": ("touch f; set -f", "echo *", "*"),
    "trap": ("trap 'echo \"it'\\''s\"\necho caught' USR1", "kill -USR1 $$", "it's\ncaught"),
    "exported function": ("f() { echo 1; }; export -f f", "bash -c f", "1"),
    "variable that is no longer exported": ("export -n HOME", "printenv HOME || echo none", "none"),
    "arguments": ("set -- 'a b' $'c\\nd'", 'echo "$# $2"', "2 c\nd"),
    "error that drops the line": ("kept=1; echo ${m[a b]}", "echo $kept", "1"),
    "limit": ("ulimit -Sn 200", "ulimit -Sn", "200"),
}


@pytest.mark.parametrize(("before", "check", "expected"), SHELL.values(), ids=SHELL)
def test_the_shell_comes_back_as_it_was(agent, reopen, before, check, expected):
    act(agent, shell(before))
    agent = reopen(agent)
    act(agent, shell("true"))
    assert act(reopen(agent), shell(check)) == expected
