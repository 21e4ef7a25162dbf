"""A project's own modules come back with the data that they had."""

import pytest

from tests.support import act, python, sent

CONFIG = """import random, sqlite3, threading
print('importing')
RATE = 0.2
TOKEN = random.random()
TABLE = {'sizes': [1]}
LOCK = threading.Lock()
calls = 0

def bump(seen=[]):
    global calls
    calls += 1
    seen.append(calls)
    return seen

class Cart:
    opened = 0
    def __init__(self): self.items = []

cart = Cart()
add = cart.items.append
"""
CASES = {
    "assignment": ("config.RATE = 0.25", "config.RATE == 0.25"),
    "new name": ("rows = config.rows = []", "rows is config.rows"),
    "deletion": ("del config.RATE", "not hasattr(config, 'RATE')"),
    "imported name": ("from config import TABLE; TABLE['x'] = 1", "TABLE is config.TABLE and 'x' in TABLE"),
    "inner part": ("sizes = config.TABLE['sizes']; sizes.append(2)", "config.TABLE['sizes'] is sizes == [1, 2]"),
    "its function": ("config.bump()", "config.bump() == [1, 2]"),
    "class attribute": ("config.Cart.opened = 3", "config.Cart.opened == 3"),
    "instance": ("config.add(1)", "config.add(2) or config.cart.items == [1, 2]"),
    "what the import drew": ("token = config.TOKEN", "config.TOKEN == token"),
    "another module's view": ("import report; config.TABLE['x'] = 1", "'x' in report.TABLE"),
    "reloaded": ("import importlib; old = config.cart; importlib.reload(config)", "type(old) is not config.Cart"),
}


@pytest.fixture(autouse=True)
def modules(project):
    (project / "config.py").write_text(CONFIG)
    (project / "report.py").write_text("from config import TABLE\n")


@pytest.mark.parametrize(("change", "check"), CASES.values(), ids=CASES)
def test_it_is_kept(agent, reopen, change, check):
    act(agent, python(f"import config\n{change}"))
    agent = reopen(agent)
    act(agent, python("config"))
    assert act(reopen(agent), python(check)) == "True"


def test_an_edit_to_the_source_counts_and_is_named(agent, reopen, project):
    act(agent, python("import config; config.calls = 5"))
    agent = reopen(agent)
    act(agent, python("config"))
    (project / "config.py").write_text(CONFIG.replace("0.2", "0.375"))
    agent = reopen(agent)
    assert act(agent, python("config.RATE, config.calls")) == "(0.375, 5)"
    assert "Edited or moved since they were imported: config" in sent(agent)


def test_a_connection_in_a_module_is_named_and_made_again(agent, reopen, project):
    (project / "store.py").write_text("import sqlite3\nhandles = {'db': sqlite3.connect(':memory:')}")
    act(agent, python("import store; store.handles['n'] = 1"))
    assert "store.handles['db'] (it is a database connection" in sent(agent)
    assert act(reopen(agent), python("store.handles['db'].execute('select 1').fetchone()")) == "(1,)"


def test_a_module_that_reaches_into_the_variables_has_its_change_saved(agent, reopen, project):
    (project / "nosy.py").write_text("import sys\ndef poke(): sys._getframe(1).f_globals['data'].append(1)")
    act(agent, python("import nosy; data = []"), python("nosy.poke()"))
    assert act(reopen(agent), python("data")) == "[1]"
