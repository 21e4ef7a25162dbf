import asyncio
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from generalagent.errors import WorkspaceError
from generalagent.settings import data_folder
from generalagent.workspace import migrations, schema
from tests.support import act, command, make_agent, python, shell
from tests.support.released import unpack
from tests.support.saving import run_program

FILE = Path("data/.generalagent/workspace.db")


@pytest.fixture
def whole(project):
    return unpack("whole", project)


def sql(statement):
    with closing(sqlite3.connect(FILE)) as database, database:
        return database.execute(statement).fetchall()


def test_every_format_has_a_migration():
    assert list(migrations.MIGRATIONS) == list(range(2, schema.FORMAT + 1))


def test_opening_migrates(whole):
    make_agent(whole).close()
    assert sql("PRAGMA user_version") == [(schema.FORMAT,)]


def test_the_old_file_is_kept_as_it_was(whole):
    old = FILE.read_bytes()
    make_agent(whole).close()
    assert FILE.with_name("format-1.db").read_bytes() == old


def test_the_kept_file_has_what_a_kill_left_in_the_write_ahead_log(project):
    make_agent(unpack("killed-in-save", project)).close()
    assert b"did it" in FILE.with_name("format-1.db").read_bytes()


def test_the_conversation_is_the_same_afterwards(whole):
    before = command("log", "--json", "--workspace", whole).stdout
    make_agent(whole).close()
    assert command("log", "--json", "--workspace", whole).stdout == before


@pytest.mark.parametrize("arguments", [["log"], ["workspaces"]])
class TestACommandThatOnlyReads:
    @pytest.fixture(autouse=True)
    def listed(self, project):
        unpack("whole", project, with_key=False).rename("general_agent_data")

    def test_reads_format_1(self, arguments):
        assert "Look after the orchard." in command(*arguments).stdout

    def test_changes_nothing(self, arguments):
        def files():
            return {path: path.read_bytes() for path in Path("general_agent_data").rglob("*") if path.is_file()}

        before = files()
        command(*arguments)
        assert files() == before

    def test_makes_no_key(self, arguments):
        command(*arguments)
        assert not (data_folder() / "signing-key").exists()


class TestSignatures:
    def test_a_strangers_workspace_stays_a_strangers(self, project):
        make_agent(unpack("whole", project, with_key=False)).close()
        assert not make_agent("data").workspace.trusted

    def test_a_strangers_workspace_can_be_trusted_later(self, project):
        make_agent(unpack("whole", project, with_key=False)).close()
        assert act(make_agent("data", trust=True), shell("greet"), text="Look.") == "hello plum"

    def test_a_state_that_was_edited_is_not_signed(self, whole):
        sql("UPDATE records SET body = replace(body, 'autumn', 'winter')")
        assert not make_agent(whole).workspace.trusted

    def test_a_file_history_that_was_edited_is_not_signed(self, whole):
        sql("""UPDATE records SET body = replace(body, '"edited"', '"other"')""")
        with pytest.raises(WorkspaceError, match="someone else's"):
            asyncio.run(make_agent(whole).undo())

    def test_a_record_of_another_kind_cannot_stand_in_for_a_state(self, whole):
        sql("UPDATE entries SET state = (SELECT min(changes) FROM entries)")
        assert not make_agent(whole).workspace.trusted


KILLS = {
    "in the migration": "migrations.MIGRATIONS[2] = die",
    "after keeping the old file": "tables.write = die",
    "while storing the new one": """
        class Copying(sqlite3.Connection):
            def backup(self, target):
                super().backup(target, pages=2, progress=die)
        connect = sqlite3.connect
        sqlite3.connect = lambda *arguments, **options: connect(*arguments, factory=Copying, **options)
    """,
}


@pytest.mark.parametrize("patch", KILLS.values(), ids=KILLS)
class TestAKill:
    @pytest.fixture(autouse=True)
    def killed(self, whole, patch):
        os.utime(FILE.with_name("lock"), (1000, 1000))
        done = run_program(f"""
        import sqlite3
        from generalagent.workspace import migrations, tables
        {patch}
        make_agent("data")
        """)
        assert done.returncode == -9, done.stderr

    def test_leaves_format_1(self):
        assert sql("PRAGMA user_version") == [(1,)]

    def test_leaves_the_lock_files_time_which_format_1_counts_on(self):
        assert FILE.with_name("lock").stat().st_mtime == 1000

    def test_does_not_stop_the_next_try(self):
        assert act(make_agent("data"), python("same"), text="Look.") == "[3]"

    def test_makes_no_second_copy(self):
        make_agent("data").close()
        assert [path.name for path in FILE.parent.glob("format-*")] == ["format-1.db"]


def test_a_disk_that_refuses_the_copy_leaves_format_1(whole, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    old = FILE.read_bytes()
    monkeypatch.setattr("generalagent.workspace.rebuilding.write_atomically", full)
    with pytest.raises(WorkspaceError, match="No space"):
        make_agent(whole)
    assert FILE.read_bytes() == old
