"""Importing a module again after an edit runs the new code."""

import asyncio
import os
import py_compile

import pytest

from generalagent import Agent
from generalagent.interpreter import PythonInterpreter
from generalagent.testing import ScriptedModel
from tests.support import act, python, sent, shell

LIB = "N = 1\ndef f(): return 1\nclass Box:\n    def get(self): return 1\nbox = Box()\nrows = []\n"
EDIT = "import pathlib\nfor p in pathlib.Path().rglob('lib.py'): p.write_text(p.read_text().replace('1', '2'))\ndel p"
USES = {
    "module": "import lib; lib.f()",
    "name": "from lib import f; f()",
    "star": "from lib import *; f()",
    "transitive": "import top; top.N",
    "inside a module's function": "import lazy; lazy.g()",
    "package": "import pkg; pkg.f()",
    "submodule": "from pkg import lib; lib.f()",
    "dotted": "import pkg.lib; pkg.lib.f()",
    "folder": "from plain import lib; lib.f()",
    "by call": "import importlib; importlib.import_module('top').N",
    "reload of an importer": "import importlib, sys; importlib.reload(sys.modules.get('top') or __import__('top')).N",
    "cycle": "import ping; ping.pong.N",
}


@pytest.fixture(autouse=True)
def modules(project):
    files = {
        **dict.fromkeys(["lib.py", "pkg/lib.py", "plain/lib.py"], LIB),
        "pkg/__init__.py": "from .lib import f",
        "top.py": "from lib import N, rows",
        "lazy.py": "def g():\n    from lib import f\n    return f()",
        "ping.py": "import pong",
        "pong.py": "import ping\nfrom lib import N",
        "other.py": "print('other ran')",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_the_new_code_runs(agent, use):
    assert act(agent, python(use), python(EDIT), python(use)) == "2"


@pytest.mark.parametrize(
    "edit", [shell("echo 'N = 2' > lib.py"), f"```file write lib.py\n{LIB.replace('1', '2')}```"], ids=["shell", "file"]
)
def test_any_block_may_make_the_edit(agent, edit):
    assert act(agent, python("import lib"), edit, python("import lib; lib.N")) == "2"


def test_an_edit_in_the_same_block(agent):
    assert act(agent, python(f"import lib\n{EDIT}\nimport lib\nlib.N")) == "2"


def test_cached_bytecode_of_the_same_size_and_time_is_not_believed(agent, project):
    file = project / "lib.py"
    py_compile.compile(file)
    status = file.stat()
    file.write_text(LIB.replace("1", "2"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert act(agent, python("import lib; lib.N")) == "2"


def test_a_new_module_gets_the_new_code_of_what_it_imports(agent):
    assert act(agent, python("import lib"), python(EDIT), python("import top; top.N")) == "2"


def test_an_unedited_module_does_not_run_again(agent):
    assert act(agent, python("import lib, other"), python(EDIT), python("import lib, other")) == ""


def test_a_removed_name_is_gone(agent):
    assert act(agent, python("import lib"), shell("echo > lib.py"), python("import lib; hasattr(lib, 'f')")) == "False"


def test_the_model_is_told(agent):
    act(agent, python("import top"), python(EDIT), python("import lib"))
    assert "their data is that of a fresh import: top, lib" in sent(agent)


def test_pickling_is_no_import(agent):
    assert act(agent, python("import lib, pickle"), python(EDIT), python("pickle.dumps(lib.box); lib.N")) == "1"


def test_a_restart_changes_nothing(agent, reopen):
    act(agent, python("import lib as alias, top; from lib import f, box, rows; rows.append(7)"), python(EDIT))
    act(agent, python("import lib"))
    check = python("alias.N, top.N, top.rows is lib.rows, f(), box.get(), rows, lib.rows, type(box) is lib.Box")
    assert act(agent, check) == "(2, 2, True, 1, 1, [7], [], False)"
    assert act(reopen(agent), check) == "(2, 2, True, 1, 1, [7], [], False)"


def test_old_objects_are_saved_though_the_last_block_does_not_name_them(agent, reopen):
    act(agent, python("import lib; box = lib.Box()"), python(EDIT), python("import lib"))
    assert act(reopen(agent), python("box.get()")) == "1"


def test_undo_brings_back_the_old_code_and_data(agent):
    act(agent, python("import lib; lib.rows.append(7)"))
    act(agent, python(EDIT), python("import lib"))
    asyncio.run(agent.undo())
    assert act(agent, python("import lib; lib.N, lib.rows")) == "(1, [7])"


def test_a_broken_edit_is_an_error_and_the_old_code_stays(agent, reopen):
    output = act(agent, python("import lib"), shell("echo 'def (' >> lib.py"), python("import lib"))
    assert "SyntaxError" in output
    assert act(reopen(agent), python("lib.f()")) == "1"


def test_a_mended_edit_is_imported(agent):
    act(agent, python("import top"), shell("echo 'def (' >> lib.py"), python("import top"))
    assert act(agent, shell("echo 'N = rows = 3' > lib.py"), python("import top; top.N")) == "3"


def test_an_importer_that_breaks_is_named_and_costs_only_itself(agent):
    assert act(agent, python("import top"), shell("echo 'N = 3' > lib.py"), python("import lib; lib.N")) == "3"
    assert "top can no longer be imported: ImportError" in sent(agent)


def test_what_import_code_took_is_renewed_as_a_restart_would():
    interpreters = [PythonInterpreter(import_code="from lib import f")]
    agent = Agent(model=ScriptedModel(), output_interpreters=interpreters, auto_run=True)
    try:
        assert act(agent, python(EDIT), python("import lib; f()")) == "2"
    finally:
        agent.close()


def test_an_importer_follows_a_module_that_was_reloaded_by_hand(agent):
    act(agent, python("import importlib, lib, top"), python(EDIT), python("importlib.reload(lib)"))
    assert act(agent, python("import top; top.N")) == "2"
