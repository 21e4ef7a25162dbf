import asyncio
import re
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from generalagent.interpreter import PythonInterpreter
from generalagent.settings import Settings
from generalagent.tools import Tools
from tests.support import KEY, act, alive, make_agent, pid_in, python, sent, shell, stored_bytes, turn


def test_variables_persist_and_the_last_expression_is_shown(agent):
    assert act(agent, python("x = 20"), python("x + 1")) == "21"


def test_await_works_at_the_top_level(agent):
    assert act(agent, python("import asyncio\nawait asyncio.sleep(0, 21)")) == "21"


def test_asyncio_run_works_after_an_await(agent):
    act(agent, python("import asyncio\nawait asyncio.sleep(0)"))
    assert act(agent, python("async def f(): return 5\nasyncio.run(f())")) == "5"


def test_a_traceback_shows_the_blocks_own_lines(agent):
    act(agent, python("def half(n):\n    return n / 0"))
    output = act(agent, python("half(3)"))
    assert "return n / 0" in output
    assert "half(3)" in output
    assert "generalagent" not in output


def test_a_syntax_error_shows_no_frame_of_the_compilers(agent):
    output = act(agent, python("def ("))
    assert "SyntaxError" in output
    assert "ast.py" not in output


@pytest.mark.parametrize("code", ["input('Name? ')", "import getpass; getpass.getpass()", "breakpoint()"])
def test_asking_for_input_fails_at_once_with_the_reason(agent, code):
    assert "blocks have no input" in act(agent, python(code))


def test_a_shown_figure_is_saved(agent):
    output = act(agent, python("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"))
    assert Path(output.split("Figure saved as ")[1]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("code", "report", "x"),
    [
        ("import sys; sys.exit(2)", "sys.exit(2)", "2"),
        ("import os; os._exit(1)", "status 1", "1"),
        ("import ctypes; ctypes.string_at(0)", "SIGSEGV", "1"),
    ],
)
def test_an_exit_is_reported_and_the_next_block_works(agent, code, report, x):
    act(agent, python("x = 1; g = (i for i in 'a')"))
    assert report in act(agent, python(f"x = 2\n{code}"))
    assert ("could not be kept: g" in sent(agent)) == (x == "1")
    assert act(agent, python("x")) == x


@pytest.mark.parametrize(
    "code",
    [
        "import sys; sys.stdout.close()",
        "import os; os.close(1); os.close(2)",
        "import sys, io; sys.stdout = io.StringIO()",
        "import os; pid = os.fork()",
        "exit()",
        "open('json.py', 'w').write('raise SystemExit')",
    ],
)
def test_a_block_cannot_spoil_the_next(agent, code):
    assert act(agent, python(code), python("print('fine')")) == "fine"


@pytest.mark.parametrize(
    ("endless", "x"),
    [
        ("os.system('sh -c \"echo \\\\$\\\\$ > pid; exec yes\" | cat > /dev/null')", "2"),
        ("import asyncio; open('pid', 'w').write('99999999'); await asyncio.sleep(99)", "2"),
        ("open('pid', 'w').write(str(os.getpid()))\nwhile True:\n try: sum(range(10**12))\n except: pass", "1"),
    ],
)
def test_the_time_limit_stops_the_whole_block(project, endless, x):
    agent = make_agent()
    act(agent, python("import os; x = 1"))
    agent.session.settings = replace(Settings(), timeout=1)
    assert "time limit" in act(agent, python(f"x = 2\n{endless}\nopen('later', 'w')"))
    assert not alive(pid_in("pid"))
    assert not (project / "later").exists()
    agent.session.settings = Settings()
    assert act(agent, python("x")) == x


def test_a_flood_of_output_is_bounded_and_saved(agent):
    act(agent, python("1"))
    tracemalloc.start()
    output = act(agent, python("print('head')\nfor _ in range(2000): print('x' * 100_000)\nprint('tail')"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.startswith("head")
    assert output.endswith("tail")
    assert len(output) < 17_000
    assert peak < 10_000_000
    saved = Path(re.search(r"saved in (\S+)", output)[1])
    assert 1_000_000 < saved.stat().st_size < 11_000_000


def test_bad_bytes_are_replaced_before_and_after_a_resume(server, tmp_path, reopen):
    server.say(python(r"import os; os.write(1, b'\xff\x00\x80'); print('\ud800')"), "ok \ud800", "again")
    agent = make_agent(tmp_path / "w", model=None)
    asyncio.run(agent.run("go \udc80", None))
    assert asyncio.run(reopen(agent, model=None).run("more", None)).text == "again"
    assert "\ufffd" in server.last


def test_output_of_subprocesses_and_c_libraries_is_in_order(agent):
    code = (
        "import ctypes, os, sys\nprint(1)\nos.system('echo 2')\nctypes.CDLL(None).puts(b'3')\nprint(4, file=sys.stderr)"
    )
    assert act(agent, python(code)).split() == ["1", "2", "3", "4"]


def test_blocks_run_in_the_active_virtualenv_and_see_nothing_of_ours(tmp_path, monkeypatch, reopen):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    next((tmp_path / "env").glob("lib/*/site-packages")).joinpath("only_here.py").write_text("value = 7")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    agent = make_agent(tmp_path / "w")
    act(agent, python("import only_here\nclass A:\n    def f(self): return only_here.value"))
    agent = reopen(agent)
    assert act(agent, python("A().f()")) == "7"
    for name in ("openai", "cloudpickle", "generalagent", "namespace"):
        assert "ModuleNotFoundError" in act(agent, python(f"import {name}"))


def test_a_wrong_python_cmd_is_named(monkeypatch):
    monkeypatch.setenv("PYTHON_CMD", "/no/such/python")
    assert "PYTHON_CMD" in act(make_agent(), python("1"))


class TestTheKey:
    @pytest.fixture
    def agent(self, monkeypatch, tmp_path, project):
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("COPY", f"Bearer {KEY}")
        (project / "notes").write_text(KEY)
        return make_agent(tmp_path / "w")

    @pytest.mark.parametrize("block", [shell("env"), python("import os; dict(os.environ)")])
    def test_is_not_in_a_childs_environment(self, agent, block):
        assert "masked" not in act(agent, block)

    def test_is_masked_though_it_is_printed_slowly(self, agent):
        slowly = "import time\nfor c in open('notes').read(): print(c, end=''); time.sleep(.001)"
        assert act(agent, python(slowly)) == "[masked-api-key]"

    def test_is_neither_sent_nor_stored(self, agent, tmp_path):
        act(agent, python("k = open('notes').read()\nbig = 'x' * 99999 + k"))
        act(agent, shell("K=$(cat notes); cp notes copy; yes $K | head -2000"), text=f"my key is {KEY}")
        assert KEY not in sent(agent)
        assert KEY.encode() not in stored_bytes(tmp_path / "w")


@dataclass
class Order:
    total: int


class TestTools:
    @pytest.fixture
    def calls(self):
        return []

    @pytest.fixture
    def agent(self, calls):
        def order(number: int, rush: bool = False) -> Order:
            """Look up an order."""
            calls.append((number, rush))
            return Order({1: 30}[number])

        async def double(n):
            return n * 2

        return make_agent(output_interpreters=[PythonInterpreter(tools=Tools([order, double]))])

    def test_run_in_the_host(self, agent, calls):
        act(agent, python("order(1, rush=True)"))
        assert calls == [(1, True)]

    def test_give_their_values_to_the_block(self, agent):
        assert act(agent, python("double(order(1).total)")) == "60"

    @pytest.mark.parametrize("text", ["order(number: int, rush: bool = False)", "Look up an order."])
    def test_are_described_to_the_model(self, agent, text):
        turn(agent, "ok")
        assert text in sent(agent)

    def test_get_the_hosts_own_classes_back(self, agent):
        assert act(agent, python("double(order(1))")).endswith("for *: 'Order' and 'int'")

    def test_raise_errors_that_the_block_can_catch(self, agent):
        assert act(agent, python("try: order(2)\nexcept KeyError: print('caught')")) == "caught"


def test_import_code_runs_in_the_worker():
    agent = make_agent(output_interpreters=[PythonInterpreter(import_code="import math")])
    assert act(agent, python("math.floor(2.5)")) == "2"


def test_a_failing_import_code_is_reported():
    agent = make_agent(output_interpreters=[PythonInterpreter(import_code="import nothing_here")])
    used = turn(agent, python("1"), "ok").used_tools[0]
    assert used.status == "failed"
    assert "import_code failed" in used.output
    assert "nothing_here" in used.output
