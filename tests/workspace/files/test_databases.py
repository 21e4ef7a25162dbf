"""Watching never disturbs an open database, and undo takes one back whole or not at all."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support import act, python, shell
from tests.support.undoing import agent_with, chat, redo, restore, sh, tree, undo

CONNECT = "import sqlite3; db = sqlite3.connect('app.db', isolation_level=None)"
COUNT = f"{CONNECT}; print(db.execute('select count(*) from t').fetchone()[0])"
INSERT = "db.execute('insert into t values (1)')"


def create(mode="wal"):
    database = sqlite3.connect("app.db", isolation_level=None)
    database.executescript(f"pragma journal_mode = {mode}; create table t (n)")
    return database


def rows():
    return int(subprocess.run([sys.executable, "-c", COUNT], capture_output=True, text=True, check=True).stdout)


@contextmanager
def open_in_another_program():
    code = f"{COUNT}; input()"
    with subprocess.Popen([sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        yield
        program.kill()


def test_the_hosts_commits_survive_blocks_that_read_its_database(agent):
    with closing(create()) as database:
        for _ in range(10):
            database.execute("insert into t values (1)")
            act(agent, shell(f'{sys.executable} -c "{COUNT}"'))
        assert rows() == 10


def test_reading_a_database_is_no_change(agent):
    create().close()
    act(agent, python(COUNT))
    moved = undo(agent)
    assert (moved.files, moved.kept, moved.outside) == ([], [], [])


@pytest.mark.parametrize("mode", ["wal", "delete", "persist", "truncate"])
class TestEachKindOfJournal:
    @pytest.fixture(autouse=True)
    def two_turns(self, agent, mode):
        create(mode).close()
        act(agent, python(f"{CONNECT}; db.execute('pragma journal_mode = {mode}'); {INSERT}"))
        act(agent, python(INSERT))

    def test_undo_goes_back_one_turn(self, agent):
        undo(agent)
        assert rows() == 1

    def test_undo_goes_back_two(self, agent):
        undo(agent)
        undo(agent)
        assert rows() == 0

    def test_redo_goes_forth(self, agent):
        undo(agent)
        redo(agent)
        assert rows() == 2

    def test_restore_brings_back_all_of_it(self, agent):
        undo(agent)
        rows()
        chat(agent)
        restore(agent, "app.db")
        assert rows() == 2

    def test_it_is_kept_and_named_while_another_program_has_it_open(self, agent, project):
        with open_in_another_program():
            before = tree(project)
            moved = undo(agent)
            assert (moved.reasons, tree(project)) == ({"app.db": "another program has the database open"}, before)

    def test_it_is_kept_and_named_once_someone_has_written_to_it(self, agent):
        subprocess.run([sys.executable, "-c", f"{CONNECT}; {INSERT}"], check=True)
        assert (undo(agent).kept, rows()) == (["app.db"], 3)


def test_it_is_kept_while_the_host_has_it_open(agent):
    with closing(create()):
        act(agent, python(f"{CONNECT}; {INSERT}; db.close()"))
        assert (undo(agent).kept, rows()) == (["app.db"], 1)


def test_restore_refuses_while_a_program_has_it_open(agent):
    create("delete").close()
    act(agent, python(f"{CONNECT}; {INSERT}"))
    undo(agent)
    with open_in_another_program():
        assert list(restore(agent, "app.db").reasons) == ["app.db"]


def test_a_new_database_goes_with_all_its_side_files(agent, project):
    act(agent, python(f"{CONNECT}; db.executescript('pragma journal_mode = wal; create table t (n)')"))
    undo(agent)
    assert tree(project) == {}


def test_the_log_of_a_database_too_large_to_cover_is_left_with_it(tmp_path):
    with closing(create()) as database:
        database.execute("insert into t values (randomblob(2000000))")
    agent = agent_with(tmp_path / "w", undo_mb=10)
    act(agent, python(f"{CONNECT}; {INSERT}"))
    assert (undo(agent).outside, rows()) == (["app.db"], 2)


def test_files_that_are_only_named_like_side_files_are_ordinary(agent):
    sh("echo old > dream; echo old > dream-journal; touch dream-shm")
    act(agent, shell("echo new > dream-journal; rm dream-shm"))
    sh("echo mine > dream")
    undo(agent)
    assert (sh("cat dream-journal"), Path("dream-shm").exists()) == ("old", True)
