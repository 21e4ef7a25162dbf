"""The caches in a project's own modules come back with what they held."""

import pytest

from tests.runtime.state.test_another_python import pyenv_python
from tests.runtime.state.test_unsaveable import warnings_from
from tests.support import act, python

CONFIG = """import functools, sqlite3
class Settings:
    debug = False
    @functools.lru_cache(None)
    def rows(self): return []
    @property
    @functools.lru_cache(8)
    def tags(self): return []

@functools.lru_cache
def get_settings(): return Settings()

@functools.lru_cache(2, typed=True)
def box(n, *, size=1):
    open('calls', 'a').write('x')
    return [n, size]

def enclosed(start):
    return functools.lru_cache(4)(lambda n: [start + n])
add = enclosed(10)

@functools.lru_cache
def get_store(name): return {'db': sqlite3.connect(':memory:')} if name else {}

make = functools.lru_cache(Settings)
"""
CASES = {
    "changed result": ("config.get_settings().debug = True", "config.get_settings().debug"),
    "alias of a result": ("s = config.get_settings()", "s is config.get_settings()"),
    "result that an import took": ("import app", "app.settings is config.get_settings()"),
    "cleared": ("import app; config.get_settings.cache_clear()", "app.settings is not config.get_settings()"),
    "method": ("s = config.Settings(); s.rows().append(1)", "s.rows() == [1]"),
    "property": ("s = config.Settings(); s.tags.append(1)", "s.tags == [1]"),
    "closure": ("config.add(1).append(0)", "config.add(1) + config.add(2) == [11, 0, 12]"),
    "keywords": ("b = config.box(1, size=2)", "config.box(1, size=2) is b"),
    "new call": ("config.box(1)", "config.box(5) == [5, 1]"),
    "order of use": ("b = config.box(1); config.box(2); config.box(1)", "config.box(3) and config.box(1) is b"),
    "counts": ("[config.box(n) for n in (1, 1, 2, 3)]", "config.box.cache_info() == (1, 3, 2, 2)"),
    "function that does not run again": ("config.box(1)", "open('calls').read() == 'x'"),
}


@pytest.fixture(autouse=True)
def modules(project):
    (project / "config.py").write_text(CONFIG)
    (project / "app.py").write_text("import config\nsettings = config.get_settings()\n")


@pytest.mark.parametrize(("change", "check"), CASES.values(), ids=CASES)
def test_it_is_kept(agent, reopen, change, check):
    act(agent, python(f"import config\n{change}"))
    agent = reopen(agent)
    act(agent, python("config"))
    assert act(reopen(agent), python(check)) == "True"


@pytest.mark.parametrize("version", ["3.8", "3.10", "3.13"])
def test_it_is_kept_by_other_pythons(agent, reopen, monkeypatch, version):
    monkeypatch.setenv("PYTHON_CMD", pyenv_python(version))
    agent = reopen(agent)
    act(agent, python("import config; config.add(1).append(0); config.box(1, size=2).append(0)"))
    assert act(reopen(agent), python("config.add(1), config.box(1, size=2)")) == "([11, 0], [1, 2, 0])"


def test_python_3_8_does_not_take_a_class_among_the_arguments_for_a_typed_key(agent, reopen, monkeypatch):
    monkeypatch.setenv("PYTHON_CMD", pyenv_python("3.8"))
    agent = reopen(agent)
    act(agent, python("import functools; f = functools.lru_cache(lambda *given: list(given)); kept = f('a', str)"))
    assert act(reopen(agent), python("f('a'), f('a', str) is kept")) == "(['a'], True)"


def test_edited_code_does_not_give_the_old_results(agent, reopen, project):
    act(agent, python("import config; config.add(1)"))
    (project / "config.py").write_text(CONFIG.replace("enclosed(10)", "enclosed(200)"))
    assert act(reopen(agent), python("config.add(1)")) == "[201]"


def test_a_result_that_cannot_be_saved_is_named(agent):
    told = warnings_from(agent, python("import config; config.get_store('a')"))
    assert "a cached result of config.get_store (it is a database connection)" in told


def test_a_result_that_cannot_be_saved_is_worked_out_again(agent, reopen):
    act(agent, python("import config; config.get_store('a')"))
    assert act(reopen(agent), python("config.get_store('a')['db'].execute('select 1').fetchone()")) == "(1,)"


def test_a_result_that_cannot_be_saved_gives_way_to_the_imports_own(agent, reopen, project):
    (project / "config.py").write_text(CONFIG + "db = get_store('a')['db']")
    act(agent, python("import config; config.get_store('a')['file'] = open('g', 'w')"))
    assert act(reopen(agent), python("config.get_store('a')['db'] is config.db")) == "True"


def test_a_result_that_cannot_be_saved_costs_no_other(agent, reopen):
    act(agent, python("import config; config.get_store('a'); config.get_store('')['n'] = 1"))
    assert act(reopen(agent), python("config.get_store('')")) == "{'n': 1}"


def test_a_cache_around_a_class_is_named(agent):
    assert "config.make (its cached results" in warnings_from(agent, python("import config; config.make()"))
