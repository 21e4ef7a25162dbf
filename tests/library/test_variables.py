import asyncio
import threading
from dataclasses import dataclass

import pandas
import pytest

from generalagent.errors import ActionError
from tests.support import act, make_agent, python, sent
from tests.support.confined import needs_sandbox


@dataclass
class Order:
    total: int


def put(agent, **values):
    asyncio.run(agent.set_variables(**values))


def get(agent, name):
    return asyncio.run(agent.get_variable(name))


@pytest.fixture
def agent():
    with make_agent("w") as agent:
        yield agent


def test_blocks_see_a_value(agent):
    put(agent, sales=pandas.DataFrame({"n": [1, 2]}))
    assert act(agent, python("print(sales.n.sum())")) == "3"


def test_the_model_is_told(agent):
    put(agent, rate=0.2)
    act(agent, python("1"))
    assert "rate (float)" in sent(agent)


def test_a_value_survives_a_restart(agent):
    put(agent, rate=0.2)
    agent.close()
    assert get(make_agent("w"), "rate") == 0.2


def test_undo_brings_back_the_earlier_value(agent):
    put(agent, rate=1)
    put(agent, rate=2)
    asyncio.run(agent.undo())
    assert get(agent, "rate") == 1


def test_the_programs_own_class_comes_back_as_itself(agent):
    put(agent, orders={"first": [Order(1)]})
    act(agent, python("orders['first'][0].total += 1"))
    assert get(agent, "orders") == {"first": [Order(2)]}


def test_a_blocks_function_comes_out(agent):
    act(agent, python("k = 3\ndef times(n): return n * k"))
    assert get(agent, "times")(2) == 6


def test_an_unknown_name_is_a_key_error(agent):
    with pytest.raises(KeyError, match="nothing"):
        get(agent, "nothing")


def test_what_cannot_be_copied_out_is_named(agent):
    act(agent, python("numbers = (n for n in [1])"))
    with pytest.raises(ActionError, match="numbers cannot be copied"):
        get(agent, "numbers")


def test_what_cannot_be_copied_in_leaves_no_trace(agent):
    with pytest.raises(TypeError, match="lock cannot be copied"):
        put(agent, lock=threading.Lock())
    assert agent.messages == []


def test_a_name_is_never_code(agent):
    with pytest.raises(ValueError, match="cannot be the name"):
        put(agent, **{"a; b": 1})


@needs_sandbox
def test_data_comes_out_of_the_sandbox():
    agent = make_agent(sandbox=True)
    put(agent, rows=[1])
    act(agent, python("rows.append(2)"))
    assert get(agent, "rows") == [1, 2]


@needs_sandbox
def test_code_does_not_come_out_of_the_sandbox(tmp_path):
    agent = make_agent(sandbox=True)
    act(agent, python(f"import os\nclass A:\n  def __reduce__(self): return os.mkdir, ('{tmp_path}/out',)\na = A()"))
    with pytest.raises(ActionError):
        get(agent, "a")
    assert not (tmp_path / "out").exists()


def test_setting_nothing_is_no_turn(agent):
    asyncio.run(agent.set_variables())
    assert agent.messages == []
