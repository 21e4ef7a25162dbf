from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel

from generalagent.errors import OutputError
from generalagent.testing import ScriptedModel
from tests.support import make_agent, python, sent


@dataclass
class City:
    name: str
    people: int


class Bill(BaseModel):
    total: Decimal


OSLO = '{"name": "Oslo", "people": 7}'


def ask(kind, *replies, **options):
    with make_agent(model=ScriptedModel(replies), **options) as agent:
        return agent.run_sync("go", None, output=kind), agent


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (City, OSLO, City("Oslo", 7)),
        (City, f"Here it is:\n```json\n{OSLO}\n```\nEnjoy.", City("Oslo", 7)),
        (City, f"It is {OSLO}.", City("Oslo", 7)),
        (list[int], "[1, 2]", [1, 2]),
        (int, "42", 42),
        (int, '"42"', 42),
        (bool, "false", False),
        (str, "Plain [words].", "Plain [words]."),
        (str, '"Quoted"', "Quoted"),
        (str, "42", "42"),
        (Literal["yes", "no"], "yes", "yes"),
        (Bill, '{"total": "12345678901234567.89"}', Bill(total=Decimal("12345678901234567.89"))),
        (Bill, '{"total": 12345678901234567.89}', Bill(total=Decimal("12345678901234567.89"))),
    ],
)
def test_the_answer_has_the_type(kind, reply, value):
    assert ask(kind, reply)[0].value == value


def test_the_model_gets_the_schema():
    assert '"people"' in sent(ask(City, OSLO)[1])


def test_the_model_can_act_first():
    assert ask(int, python("print(6 * 7)"), "42")[0].used_tools[0].output.strip() == "42"


def test_a_mismatch_is_named_to_the_model():
    assert "people: Field required" in sent(ask(City, '{"name": "Oslo"}', OSLO)[1])


@pytest.mark.parametrize("reply", ["[1] or [2]", "```json\n[1]\n```\nor\n```json\n[2]\n```"])
def test_of_two_values_neither_is_taken(reply):
    assert ask(list[int], reply, "[3]")[0].value == [3]


@pytest.mark.parametrize(
    ("kind", "wrong", "right", "value"),
    [(list[int], "[true]", "[7]", [7]), (list[date], "[0]", '["2024-02-01"]', [date(2024, 2, 1)])],
)
def test_a_value_of_another_kind_is_not_converted(kind, wrong, right, value):
    assert ask(kind, wrong, right)[0].value == value


def test_three_mismatches_are_an_error_with_the_last_answer():
    with pytest.raises(OutputError) as caught:
        ask(int, "one", "two", "three")
    assert caught.value.text == "three"


def test_asking_again_counts_as_a_step():
    assert ask(int, "one", "2", max_steps=1)[0].stop_reason == "max_steps"


def test_a_type_that_json_cannot_hold_is_refused():
    with pytest.raises(TypeError, match="output takes a type"):
        ask(ScriptedModel)


def test_an_index_is_not_taken_for_a_list():
    assert ask(list[int], "I found that rows[0] is empty.", "[]")[0].value == []


def test_a_schema_in_place_of_a_type_is_refused():
    with pytest.raises(TypeError, match="not a dict"):
        ask({"type": "object"})
