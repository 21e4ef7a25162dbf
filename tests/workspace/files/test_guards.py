"""A plan and its reversal on their own, with things going wrong between the two."""

import errno
import os
import stat
from pathlib import Path

import pytest

from generalagent.workspace.files import databases, reasons, reverting, writing
from generalagent.workspace.files.copying import Copy, id_of
from generalagent.workspace.files.git_store import NO_CONTENT, GitStore, StoredVersion
from generalagent.workspace.files.planning import Edit, MovePlan
from generalagent.workspace.files.reverting import Reversal, WriteError
from tests.support.undoing import sh, tree

FOLDER = StoredVersion(stat.S_IFDIR | 0o755, NO_CONTENT)
DATABASE = "SQLite format 3\0"


class Bench:
    """In its edits, a text stands for a file that holds it."""

    def __init__(self, folder):
        self.store = GitStore(folder / "history.git")

    def version(self, content):
        if not isinstance(content, str):
            return content
        copy = Copy(id_of(content.encode()), content.encode())
        self.store.add(copy)
        return StoredVersion(stat.S_IFREG | 0o644, copy.id)

    def lay_out(self, edits):
        """Make the files as the edits expect them."""
        for name, (expected, _) in edits.items():
            if expected == FOLDER:
                Path(name).mkdir()
            elif expected is not None:
                Path(name).write_text(expected)
            if expected is not None:
                Path(name).chmod(stat.S_IMODE(self.version(expected).mode))

    def plan(self, edits, is_lossy=False):
        plan = MovePlan(self.store)
        rows = [Edit(os.path.abspath(name), *map(self.version, pair)) for name, pair in edits.items()]
        plan.make(rows, {}, is_lossy, [])
        return plan

    def carry_out(self, plan, links=None):
        """Gives why each file was kept."""
        absolute = {os.path.abspath(name): os.path.abspath(other) for name, other in (links or {}).items()}
        reversal = Reversal(plan, self.store, [], absolute)
        reversal.carry_out()
        return {os.path.relpath(path): why for path, why in reversal.kept.items()}

    def undo(self, edits, meanwhile="true", links=None, is_lossy=False):
        self.lay_out(edits)
        plan = self.plan(edits, is_lossy)
        sh(meanwhile)
        return self.carry_out(plan, links)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def fill_the_disk(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(writing, "clone", refuse)
    monkeypatch.setattr(reverting, "replace_file", refuse)


@pytest.mark.parametrize("edit", [("new", "old"), ("new", None), (None, "old")])
def test_a_file_that_is_saved_after_the_plan_stays(bench, edit):
    bench.undo({"a": edit}, meanwhile="echo mine > a")
    assert sh("cat a") == "mine"


@pytest.mark.parametrize("edit", [("new", "old"), ("new", None), (None, "old"), (None, FOLDER), (FOLDER, None)])
def test_nothing_is_touched_behind_a_link_that_is_made_after_the_plan(bench, edit, tmp_path):
    os.mkdir("d")
    bench.lay_out({"d/a": edit})
    plan = bench.plan({"d/a": edit})
    sh("mv d ../elsewhere; ln -s ../elsewhere d")
    before = tree(tmp_path / "elsewhere")
    bench.carry_out(plan)
    assert tree(tmp_path / "elsewhere") == before


def test_a_folders_mode_is_not_set_through_a_link(bench):
    bench.undo({"d": (FOLDER, StoredVersion(stat.S_IFDIR | 0o777, NO_CONTENT))}, meanwhile="mv d ../e; ln -s ../e d")
    assert stat.S_IMODE(os.stat("../e").st_mode) == 0o755


def test_compiled_files_are_not_removed_through_a_folder_that_has_become_a_link(bench):
    bench.undo({"d": (FOLDER, None)}, "mkdir d/__pycache__; touch d/__pycache__/a.pyc; mv d ../e; ln -s ../e d")
    assert Path("../e/__pycache__/a.pyc").exists()


def test_compiled_files_are_not_removed_through_a_linked_cache(bench):
    bench.undo({"d": (FOLDER, None)}, "mkdir ../e; touch ../e/a.pyc; ln -s ../../e d/__pycache__")
    assert Path("../e/a.pyc").exists()


def test_a_new_folder_stays_if_a_file_has_been_put_in_it(bench):
    bench.undo({"d": (FOLDER, None)}, meanwhile="touch d/mine")
    assert Path("d/mine").exists()


def test_what_was_made_stays_if_what_was_removed_turns_out_not_to_fit_back(bench):
    kept = bench.undo({"archive": ("packed", None), "data": (None, "only")}, meanwhile="mkdir data")
    assert kept == {"archive": reasons.IRREPLACEABLE, "data": reasons.IN_THE_WAY}


@pytest.mark.parametrize("content", ["packed\0", "x" * 300_000], ids=["binary", "large"])
def test_data_that_replaced_a_file_stays_if_something_cannot_be_put_back(bench, content):
    assert bench.undo({"archive": (content, "old")}, is_lossy=True) == {"archive": reasons.IRREPLACEABLE}


def test_an_edit_to_a_text_goes_back_though_something_cannot_be_put_back(bench):
    assert bench.undo({"a": ("new", "old")}, is_lossy=True) == {}


def test_a_file_that_was_moved_over_another_stays_if_its_own_place_is_taken(bench):
    sh("echo mine > a")
    assert bench.undo({"a": (None, "moved"), "b": ("moved", "old")})["b"] == reasons.IRREPLACEABLE


@pytest.mark.parametrize("target", ["old", None])
def test_a_file_is_not_taken_away_if_its_stored_copy_is_damaged(bench, target):
    edits = {"a": ("new", target)}
    bench.lay_out(edits)
    (stored,) = bench.store.paths_of([bench.version("new")[1]])
    stored.unlink()
    stored.write_bytes(b"")
    with pytest.raises(ValueError, match="damaged"):
        bench.plan(edits)


def test_a_file_is_not_taken_further_back_once_it_differs_from_what_an_edit_expects(bench):
    Path("a").write_text("second")
    Path("a").chmod(0o644)
    first, second, third = map(bench.version, ["first", "second", "third"])
    plan = MovePlan(bench.store)
    plan.make([Edit(os.path.abspath("a"), third, second), Edit(os.path.abspath("a"), second, first)], {}, False, [])
    assert plan.todo == []


def test_a_pipe_in_a_files_place_stays(bench):
    os.mkfifo("a", 0o644)
    assert bench.carry_out(bench.plan({"a": ("", None)})) == {"a": reasons.CHANGED}


def test_a_file_is_not_linked_to_one_that_has_changed(bench):
    sh("echo other > b")
    bench.undo({"a": (None, "old")}, links={"a": "b"})
    assert sh("cat a") == "old"


def test_a_file_is_not_linked_to_one_that_is_about_to_change(bench):
    sh("touch b; ln b ../elsewhere")
    edits = {"a": (None, "old"), "b": ("old", "older")}
    bench.lay_out(edits)
    paths = {name: os.path.abspath(name) for name in edits}
    Reversal(bench.plan(edits), bench.store, [paths["b"]], {paths["a"]: paths["b"]}).carry_out()
    assert sh("cat a") == "old"


def test_a_second_try_puts_back_a_file_whose_place_a_folder_had(bench, monkeypatch):
    edits = {"a": (FOLDER, "old")}
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        with pytest.raises(WriteError):
            bench.undo(edits)
    bench.carry_out(bench.plan(edits))
    assert sh("cat a") == "old"


def test_a_failure_leaves_a_folders_mode_as_a_second_try_expects_it(bench, monkeypatch):
    sh("mkdir -m 555 d")
    plan = bench.plan({"d": (StoredVersion(stat.S_IFDIR | 0o555, NO_CONTENT), FOLDER), "d/a": (None, "old")})
    fill_the_disk(monkeypatch)
    with pytest.raises(WriteError):
        bench.carry_out(plan)
    assert stat.S_IMODE(os.stat("d").st_mode) == 0o555


class TestADatabase:
    @pytest.mark.parametrize("old_log", [None, "old log"])
    def test_stays_whole_if_the_disk_is_full(self, bench, project, monkeypatch, old_log):
        edits = {"db": (f"{DATABASE}new", f"{DATABASE}old"), "db-wal": ("new log", old_log)}
        bench.lay_out(edits)
        before = tree(project)
        fill_the_disk(monkeypatch)
        with pytest.raises(WriteError):
            bench.carry_out(bench.plan(edits))
        assert tree(project) == before

    def test_keeps_its_log_if_it_has_to_stay_after_all(self, bench):
        edits = {"data": (None, "only"), "db": (DATABASE, None), "db-wal": ("log", None)}
        bench.undo(edits, meanwhile="mkdir data")
        assert sh("cat db-wal") == "log"

    @pytest.mark.parametrize("part", ["db", "db-wal"])
    @pytest.mark.parametrize("old", [DATABASE, f"{DATABASE}old"], ids=["log alone", "both"])
    def test_is_kept_if_a_part_is_written_after_the_plan(self, bench, part, old):
        edits = {"db": (DATABASE, old), "db-wal": ("new log", "old log")}
        assert bench.undo(edits, meanwhile=f"echo more >> {part}") == {"db": reasons.CHANGED}

    def test_is_not_put_back_beside_a_log_that_is_not_its_own(self, bench):
        sh("echo other > db-wal")
        assert bench.undo({"db": (None, DATABASE)}) == {"db": reasons.CHANGED}

    def test_loses_its_shared_memory(self, bench):
        bench.undo({"db": (f"{DATABASE}new", DATABASE)}, meanwhile="touch db-shm")
        assert os.listdir() == ["db"]

    def test_is_in_use_while_only_its_log_is_open(self):
        with open("db-wal", "w"):
            assert databases.in_use([os.path.abspath("db")], []) == {os.path.abspath("db")}
