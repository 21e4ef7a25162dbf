import json
from decimal import Decimal

import pytest

from generalagent.common.numbers import WrittenFloat
from generalagent.tasks.errors import ArgumentError
from generalagent.tasks.python.code import PythonCode
from tests.support.project import task, write_task

TYPED = """import datetime, typing
from decimal import Decimal
from pathlib import Path
def run(a: str, b: int = 0, c: bool = False, d: list[datetime.date] | None = None, e: Decimal = Decimal(1),
        f: typing.Literal[1, 2] = 1, g: Path = Path()):
    return repr((a, b, c, d, e, f, g.name))
"""
DAY = "from datetime import datetime\ndef run(when: datetime, output: str = 'csv'):\n    return {when.date(): output}"


def test_arguments_reach_the_task_with_their_types(shop):
    write_task("typed", TYPED)
    done = task("run", "typed", "007", "-3", "--c", "--d", '["2026-01-02"]', "e=0.10", "--f=2", "g=x/y")
    assert json.loads(done.stdout) == "('007', -3, True, [datetime.date(2026, 1, 2)], Decimal('0.10'), 2, 'y')"


@pytest.mark.parametrize(("words", "fault"), [("", "missing"), ("a 1.5", "b: "), ("a --z 1", "'z'"), ("a f=3", "f: ")])
def test_a_wrong_argument_is_named_beside_the_parameters(shop, words, fault):
    write_task("typed", TYPED)
    done = task("run", "typed", *words.split(), code=1)
    assert fault in done.stderr
    assert "The task takes (a: str" in done.stderr


SEND = PythonCode("def run(to: str, note: str = '', urgent: bool = False, n: int = 0): ...")
PAY = PythonCode("def run(sum: Decimal): ...")


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ("bob --note", "--note needs a value"),
        ("bob --note --urgent", "--note needs a value"),
        ("bob nite=x", "'nite'"),
        ("bob -x", "'x'"),
        ("bob -n", "'-n'"),
        ("bob note=a note=b", "twice"),
        ("bob n=true", "not true or false"),
        ("bob n=1e30", "whole number"),
    ],
)
def test_a_slip_is_not_passed_on_as_a_value(words, fault):
    with pytest.raises(ArgumentError, match=fault):
        SEND.parameters.from_words(words.split())


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["to=x=1"], {"to": "x=1"}),
        (["https://example.com/?a=b", "so a=b"], {"to": "https://example.com/?a=b", "note": "so a=b"}),
        (["--urgent", "bob"], {"to": "bob", "urgent": True}),
        (["bob", "--urgent", "no", "--n", "-2"], {"to": "bob", "urgent": False, "n": -2}),
    ],
)
def test_words_that_are_clear_are_taken(words, expected):
    assert SEND.parameters.from_words(words) == expected


def test_a_float_that_may_have_been_rounded_is_no_decimal():
    with pytest.raises(ArgumentError, match="as a string"):
        PAY.parameters.convert([12345678901234567.89])


def test_a_number_is_not_read_as_a_date(shop):
    write_task("day", DAY)
    assert "ISO date" in task("run", "day", "20260901", code=1).stderr


def test_a_number_in_a_list_is_not_read_as_a_date():
    with pytest.raises(ArgumentError, match="ISO date"):
        PythonCode(TYPED).parameters.convert(named={"a": "", "d": [86400]})


def test_a_parameter_named_like_an_option_is_given_with_an_equals_sign(shop):
    write_task("day", DAY)
    assert task("run", "day", "2026-09-01", "output=json").stdout == '{"2026-09-01": "json"}\n'


def test_an_option_that_may_be_meant_for_the_task_is_refused(shop):
    write_task("day", DAY)
    assert "output=VALUE" in task("run", "day", "2026-09-01", "--output", "x", code=1).stderr


def taking(kind):
    return PythonCode(f"def run(value: {kind}): ...").parameters


@pytest.mark.parametrize("kind", ["float | Decimal", "Decimal | None | float", "Union[float, Decimal]"])
@pytest.mark.parametrize("number", ["98765432109876543.21", WrittenFloat("98765432109876543.21")])
def test_a_union_with_a_decimal_keeps_every_digit(kind, number):
    assert taking(kind).convert([number]) == {"value": Decimal("98765432109876543.21")}


def test_such_a_union_still_gives_a_float_for_a_short_number():
    assert taking("Decimal | float").convert([WrittenFloat("0.1")]) == {"value": 0.1}


@pytest.mark.parametrize(
    ("kind", "word", "fault"),
    [
        ("set[date]", '["2026-01-01", 86400]', "ISO date"),
        ("dict[date, int]", '{"86400": 1}', "ISO date"),
        ("dict[int, date]", '{"1": 86400}', "ISO date"),
        ("dict[int, str]", '{"7": "a", "007": "b"}', "the same one"),
    ],
)
def test_a_collection_is_not_misread(kind, word, fault):
    with pytest.raises(ArgumentError, match=fault):
        taking(kind).from_words([word])


def test_an_error_about_a_union_names_its_types_plainly():
    with pytest.raises(ArgumentError, match=r"value\.int: .*; value\.Decimal: "):
        taking("int | Decimal").from_words(["many"])
