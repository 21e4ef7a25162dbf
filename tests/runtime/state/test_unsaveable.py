"""What cannot be saved is named at the step that makes it so, and costs nothing else."""

import pytest

from generalagent import events
from tests.support import KEY, act, make_agent, python, sent, shell, stored_bytes, turn

DB = "__import__('sqlite3').connect(':memory:')"
UNLOADABLE = "class U:\n def __reduce__(self): return int, ('not a number',)\n"


def warnings_from(agent, block):
    seen = []
    act(agent, block, events=seen)
    return "\n".join(event.text for event in seen if isinstance(event, events.Notice) and event.warning)


PLACES = {
    "variable": ("gen = (n for n in 'a')", "gen (it is a generator)"),
    "item": (f"results = {{'db': {DB}}}", "results['db'] (it is a database connection)"),
    "attribute": ("class A: ...\na = A(); a.parts = [1, open('f', 'w')]", "a.parts[1] (it is an open file)"),
    "class attribute": (f"class A: db = {DB}", "A.db (it is a database connection)"),
    "closure": (f"f = (lambda db: lambda: db)({DB})", "a part of f (it is a database connection)"),
    "library object": ("pairs = [enumerate(n for n in 'a')]", "pairs[0] (it holds a generator)"),
    "on a library": (f"import string; string.db = {DB}", "string.db (it is a database connection)"),
    "of threads": ("import _threading_local; mine = _threading_local.local()", "mine (it is tied to"),
    "in DuckDB": ("import duckdb; duckdb.sql('create table sales as select 1')", "sales in DuckDB"),
    "temporary in DuckDB": ("import duckdb; duckdb.sql('CREATE TEMP TABLE t AS SELECT 1')", "any temporary tables"),
    "registered with DuckDB": ("import duckdb as d; d.register('r', d.sql('select 1'))", "registered frames"),
    "does not load": (UNLOADABLE + "rows = [1, U()]", "rows[1] (it does not load again: ValueError"),
    "thread": (
        "import threading\nthreading.Thread(target=lambda: threading.Event().wait(), name='t').start()",
        "thread t",
    ),
}


@pytest.mark.parametrize(("code", "told"), PLACES.values(), ids=PLACES)
def test_the_user_is_told_at_that_step(agent, code, told):
    assert told in warnings_from(agent, python(code))


def test_a_plain_query_of_duckdb_costs_no_warning(agent):
    assert warnings_from(agent, python("import duckdb; rows = duckdb.sql('select 1 as temp').fetchall()")) == ""


def test_very_many_parts_that_do_not_load_cost_only_their_places(agent, reopen):
    act(agent, python(UNLOADABLE + "rows = [1, *(U() for _ in range(20_000))]"))
    assert act(reopen(agent), python("rows[0]")) == "1"


def test_the_model_is_told_before_its_next_reply(agent):
    act(agent, python("results = {'scores': [1]}"))
    turn(agent, python(f"results['db'] = {DB}"), "Done.")
    assert "These cannot be saved: results['db']" in sent(agent)


def test_it_is_told_only_once(agent):
    act(agent, python(f"results = {{'db': {DB}}}"))
    assert warnings_from(agent, python("results['n'] = 1")) == ""


@pytest.mark.parametrize("part", [DB, "U()"])
def test_the_rest_of_the_value_comes_back(agent, reopen, part):
    act(agent, python(UNLOADABLE + "results = {'scores': [1]}"), python(f"results['db'] = {part}"))
    assert act(reopen(agent), python("results['scores']")) == "[1]"


@pytest.mark.parametrize("use", ["db.execute('select 1')", "db()", "list(db)", "bool(db)", "db[0]", "with db: pass"])
def test_a_stand_in_explains_itself(agent, reopen, use):
    act(agent, python(f"results = {{'db': {DB}}}"))
    agent = reopen(agent)
    act(agent, python("db = results['db']"))
    assert "results['db'] was not kept when Python restarted: it is a database" in act(reopen(agent), python(use))


def test_a_frame_keeps_its_other_cells(agent, reopen):
    act(agent, python(f"import pandas as pd; frame = pd.DataFrame({{'a': [1, {DB}]}})"))
    assert act(reopen(agent), python("print(frame)")).split("\n")[1].split() == ["0", "1"]


def test_a_picture_is_not_lost_with_what_draws_on_it(agent, reopen):
    act(agent, python("from PIL import Image, ImageDraw\nim = Image.new('L', (1, 1), 9); pen = ImageDraw.Draw(im)"))
    assert act(reopen(agent), python("im.getpixel((0, 0))")) == "9"


def test_what_was_written_to_an_open_file_is_not_lost_with_it(agent, project):
    act(agent, python("report = open('report', 'w'); report.write('total')"))
    agent.close()
    assert (project / "report").read_text() == "total"


def test_a_key_costs_only_its_own_place(monkeypatch, tmp_path, project, reopen):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (project / "notes").write_text(KEY)
    agent = make_agent(tmp_path / "w")
    told = warnings_from(agent, python("settings = {'key': open('notes').read(), 'size': 3}"))
    assert "settings['key'] (it holds an API key)" in told
    assert act(reopen(agent), python("settings['size']")) == "3"
    assert KEY.encode() not in stored_bytes(tmp_path / "w")


def test_a_shell_variable_that_holds_a_key_is_named_at_its_step(monkeypatch, project):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (project / "notes").write_text(KEY)
    assert "TOKEN" in warnings_from(make_agent(), shell("TOKEN=$(cat notes)"))


def test_a_trial_load_touches_nothing(agent, project):
    act(agent, python("class U:\n def __reduce__(self): return open, ('made', 'w')\nu = U()"))
    assert not (project / "made").exists()


def test_a_background_job_is_named_at_its_step(agent):
    assert "background jobs cannot be saved" in warnings_from(agent, shell("sleep 100 &"))
