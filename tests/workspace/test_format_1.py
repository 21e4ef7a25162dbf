"""A workspace with one of everything, as release 0.1.0 stored it, opened by its owner."""

import asyncio
import json
import os
import sys
from functools import partial

import pytest

from tests import support
from tests.support import command, make_agent, python, sent, shell
from tests.support.released import unpack

# The usual "go" would set the paused plan going again.
act = partial(support.act, text="Look.")
turn = partial(support.turn, text="Look.")
needs_its_python = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="format 1 holds 3.11's bytecode")


@pytest.fixture
def whole(project):
    return unpack("whole", project)


@pytest.fixture
def agent(whole):
    opened = make_agent(whole)
    yield opened
    opened.close()


def test_its_own_key_makes_it_trusted(agent):
    assert agent.workspace.trusted


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        pytest.param("same is prices['plum']", "True", id="alias"),
        pytest.param("ring[0] is ring", "True", id="cycle"),
        pytest.param("up(); get()", "2", id="closure", marks=needs_its_python),
        pytest.param("rate = 5; cost(2)", "10", id="global", marks=needs_its_python),
        pytest.param("crate == Crate(7, Colour.RED)", "True", id="dataclass", marks=needs_its_python),
        pytest.param("column += 1; grid.tolist()", "[[0.0, 1.0], [0.0, 1.0]]", id="view"),
        pytest.param("raw.to_dict('list')", "{'n': [1, 2, 3], 'price': [1.5, 2.5, 3.5]}", id="frame"),
        pytest.param("(clean.twice + clean.n).tolist()", "[3, 6, 9]", id="derived frame"),
        pytest.param("lazy == 'plum ' * 300_000", "True", id="lazy"),
        pytest.param("np.array_equal(chunked, np.arange(5_000_000) // 1_000_000)", "True", id="several chunks"),
        pytest.param("xml.dom.minidom.__name__", "'xml.dom.minidom'", id="submodule"),
        pytest.param("os.environ['ORCHARD']", "'north'", id="environment"),
        pytest.param("'gone' in dir()", "False", id="deleted"),
        pytest.param("'later' in dir()", "False", id="undone"),
    ],
)
def test_a_python_value_is_back(agent, code, expected):
    assert act(agent, python(code)) == expected


def test_values_outlast_a_new_save_and_another_restart(agent, reopen):
    act(agent, python("same.append(4)"))
    assert act(reopen(agent), python("prices, len(lazy), int(chunked[-1])")) == "({'plum': [3, 4]}, 1500000, 4)"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        pytest.param("greet", "hello plum", id="function and variable"),
        pytest.param("printenv SEASON", "autumn", id="export"),
        pytest.param('echo "${stock[pear]}"', "4 crates", id="array"),
        pytest.param("alias ll", "alias ll='ls -l'", id="alias"),
        pytest.param("shopt -p extglob", "shopt -s extglob", id="option"),
        pytest.param("umask", "0027", id="umask"),
    ],
)
def test_shell_state_is_back(agent, code, expected):
    assert act(agent, shell(code)) == expected


def test_the_working_directory_is_back(agent, project):
    assert act(agent, shell("pwd")) == str(project / "sub")


def test_the_plan_is_paused_where_it_was(agent):
    assert "Plan, paused at step 2 of 3:\n[x] Pick\n[>] Press\n[ ] Bottle" in agent.statuses()


def test_the_indexed_document_is_searched(agent):
    turn(agent, "ok", text="Where are quinces stored?")
    assert "cold cellar" in sent(agent)


def test_the_summary_is_sent(agent):
    turn(agent, "ok")
    assert "The gist of the early turns." in sent(agent)


def test_what_the_summary_replaced_is_not_sent(agent):
    turn(agent, "ok")
    assert "An early remark." not in sent(agent)


def test_what_the_summary_replaced_is_in_the_log(agent):
    assert "An early remark." in command("log", "--workspace", "data").stdout


def test_native_calls_are_sent_with_their_results(agent):
    turn(agent, "ok")
    messages = agent.model.requests[-1].messages
    results = {message.call_id: message.content for message in messages if message.role == "tool"}
    weights = {json.loads(call.arguments)["fruit"]: results[call.id] for message in messages for call in message.calls}
    assert weights == {"plum": "40", "quince": "60"}


def test_the_interrupted_action_is_sent_as_such(agent):
    turn(agent, "ok")
    assert "[shell interrupted]" in sent(agent)


def test_redo_takes_the_undone_turns_in_order(agent):
    texts = [asyncio.run(agent.redo()).text for _ in range(2)]
    assert texts == ["First undone turn.", "Second undone turn."]


def test_redo_brings_back_a_variable(agent):
    asyncio.run(agent.redo())
    assert act(agent, python("later")) == "1"


def test_redo_brings_back_a_file(agent, project):
    asyncio.run(agent.redo())
    assert (project / "sub/later").read_text() == "1"


@pytest.mark.parametrize("name", ["edited", "deleted", "folder/inner"])
def test_undo_puts_a_file_back(agent, project, name):
    asyncio.run(agent.undo())
    assert (project / name).read_text() == "old\n"


@pytest.mark.parametrize("name", ["made", "link"])
def test_undo_removes_what_the_turn_made(agent, name):
    asyncio.run(agent.undo())
    assert not os.path.lexists(name)


def test_undo_puts_a_mode_back(agent, project):
    asyncio.run(agent.undo())
    assert (project / "script").stat().st_mode & 0o777 == 0o644


def test_redo_makes_a_link_again(agent):
    asyncio.run(agent.undo())
    asyncio.run(agent.redo())
    assert os.readlink("link") == "edited"


@pytest.mark.parametrize("name", ["killed-in-action", "killed-in-save"])
def test_after_a_kill_the_last_saved_state_is_back(project, name):
    assert act(make_agent(unpack(name, project)), python("x")) == "1"


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("killed-in-action", "killed while this ran"),
        ("killed-in-save", "before the state after its last result was saved"),
    ],
)
def test_after_a_kill_the_model_is_told(project, name, told):
    agent = make_agent(unpack(name, project))
    turn(agent, "ok")
    assert told in sent(agent)
