"""What a block can pass to a tool, and when the call asks."""

import asyncio
import dataclasses
import enum
import json
import pickle
import subprocess
from collections import Counter, namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pydantic
import pytest

from generalagent.common.pictures import picture_from
from generalagent.interpreter import PythonInterpreter
from generalagent.runtime.tool_arguments import ArgumentReader
from generalagent.settings import Settings
from generalagent.tools import Tool
from tests.support import act, make_agent, python
from tests.support.confined import confined_agent, needs_sandbox


class Colour(enum.Enum):
    RED = 1


@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: int
    colour: Colour


class Order(pydantic.BaseModel):
    day: date


@dataclasses.dataclass
class Closer:
    def __del__(self):
        pass


Pair = namedtuple("Pair", "left right")


def passed(value):
    from generalagent.runtime.worker.arguments import encoded

    return ArgumentReader([]).read(json.loads(json.dumps(encoded(value))))


@pytest.mark.parametrize(
    "value",
    [
        {1: [None, True, 1.5, "\ud800"], (2, 3): {b"\xff"}, "big": 10**50},
        [
            date(2020, 1, 2),
            time(3, tzinfo=UTC),
            timedelta(1, 2, 3),
            datetime(2020, 1, 2, tzinfo=ZoneInfo("Asia/Tokyo")),
        ],
        [Decimal("1.10"), Fraction(1, 3), 1j, UUID(int=1), Path("a/b"), range(3), Counter("aab")],
        [Point(1, Colour.RED), Order(day=date(2020, 1, 2)), Pair(1, 2)],
        [np.float32(1.5), np.arange(6).reshape(2, 3), np.array([{}, "a"], object)],
        [pd.Timestamp("2020-01-02", tz="Asia/Tokyo"), pd.Timedelta(1), pd.NA, pd.Period("2020-01")],
    ],
)
def test_a_value_arrives_as_it_was(value):
    assert repr(passed(value)) == repr(value)


def test_a_table_arrives_as_it_was():
    columns = {
        "text": ["a", None],
        "count": pd.array([1, None], "Int64"),
        "kind": pd.Categorical(["x", "y"]),
        "when": pd.date_range("2020", periods=2, tz="Europe/Paris"),
        "mixed": [1, "a"],
    }
    table = pd.DataFrame(columns).set_index(["kind", "count"], drop=False)
    pd.testing.assert_frame_equal(passed(table), table)


@pytest.mark.parametrize("value", [Closer(), subprocess.CompletedProcess([], 0), len, pickle.Pickler, Settings.load])
def test_anything_else_is_refused(value):
    with pytest.raises(TypeError, match="cannot be passed to a tool"):
        passed(value)


def echo(value):
    return value


def test_a_block_cannot_run_code_in_the_agent():
    agent = make_agent(output_interpreters=[PythonInterpreter([echo])])
    code = "import os\nclass Bad:\n    def __reduce__(self): return os.mkdir, ('planted',)\necho(Bad())"
    assert "cannot be passed" in act(agent, python(code))
    assert not Path("planted").exists()


def test_a_tools_picture_is_shown_to_the_model():
    from PIL import Image

    from generalagent.tools.pictures import _as_file

    def photo():
        return picture_from(_as_file(Image.new("RGB", (4, 4))), "it")

    agent = make_agent(output_interpreters=[PythonInterpreter([photo])])
    act(agent, python("photo()"))
    assert any(message.images for message in agent.model.requests[-1].messages)


def answering(answer, asked):
    def approve(action):
        asked.append(action.preview)
        return answer

    return approve


@needs_sandbox
@pytest.mark.parametrize(("answer", "questions"), [("yes", ["echo(1)", "echo(value=2)"]), ("always", ["echo(1)"])])
def test_a_call_from_the_sandbox_asks(answer, questions):
    asked = []
    agent = confined_agent(output_interpreters=[PythonInterpreter([echo])], approve=answering(answer, asked))
    assert act(agent, python("echo(1) + echo(value=2)")) == "3"
    assert asked == questions


@needs_sandbox
def test_a_declined_call_does_not_run():
    agent = confined_agent(output_interpreters=[PythonInterpreter([echo])], approve=lambda action: False)
    assert "echo did not run" in act(agent, python("echo(1)"))


@needs_sandbox
def test_a_tool_that_keeps_to_the_sandbox_does_not_ask():
    tool = Tool("echo", execute=echo, keeps_to_sandbox=True)
    assert act(confined_agent(output_interpreters=[PythonInterpreter([tool])]), python("echo(1)")) == "1"


@needs_sandbox
def test_the_wait_for_an_answer_is_not_the_blocks_time():
    async def approve(action):
        await asyncio.sleep(2.1)
        return True

    settings = dataclasses.replace(Settings.load(), timeout=2)
    agent = confined_agent(output_interpreters=[PythonInterpreter([echo])], approve=approve, settings=settings)
    assert act(agent, python("echo(1)")) == "1"


@needs_sandbox
def test_import_code_finds_the_scripts_neighbours_inside(tmp_path, monkeypatch):
    (tmp_path / "program").mkdir()
    (tmp_path / "program/neighbour.py").write_text("VALUE = 7")
    monkeypatch.setattr("__main__.__file__", str(tmp_path / "program/main.py"), raising=False)
    agent = confined_agent(output_interpreters=[PythonInterpreter(import_code="import neighbour")])
    assert act(agent, python("neighbour.VALUE")) == "7"


@needs_sandbox
def test_a_script_in_the_temporary_folder_shows_only_modules(tmp_path, monkeypatch):
    shared = tmp_path / "shared"
    shared.mkdir()
    (shared / "neighbour.py").touch()
    (shared / "private.txt").touch()
    monkeypatch.setattr("tempfile.tempdir", str(shared))
    monkeypatch.setattr("__main__.__file__", str(shared / "main.py"), raising=False)
    agent = confined_agent(output_interpreters=[PythonInterpreter(import_code="import neighbour, os")])
    assert act(agent, python(f"os.path.exists('{shared}/private.txt')")) == "False"
