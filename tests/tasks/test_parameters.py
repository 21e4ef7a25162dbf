import json

import pytest

from generalagent.tasks.code import TaskCode
from generalagent.tasks.errors import ArgumentError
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


def test_a_value_with_an_equals_sign_is_positional_unless_it_names_a_parameter():
    assert TaskCode(TYPED).parameters.from_words(["x=1"]) == {"a": "x=1"}


def test_a_number_is_not_read_as_a_date(shop):
    write_task("day", DAY)
    assert "ISO date" in task("run", "day", "20260901", code=1).stderr


def test_a_number_in_a_list_is_not_read_as_a_date():
    with pytest.raises(ArgumentError, match="ISO date"):
        TaskCode(TYPED).parameters.convert(named={"a": "", "d": [86400]})


def test_a_parameter_named_like_an_option_is_given_with_an_equals_sign(shop):
    write_task("day", DAY)
    assert task("run", "day", "2026-09-01", "output=json").stdout == '{"2026-09-01": "json"}\n'


def test_an_option_that_may_be_meant_for_the_task_is_refused(shop):
    write_task("day", DAY)
    assert "output=VALUE" in task("run", "day", "2026-09-01", "--output", "x", code=1).stderr
