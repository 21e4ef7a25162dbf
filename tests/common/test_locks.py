"""A host that holds a POSIX lock on a file still holds it after we have read or written that file."""

import fcntl
import os
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from generalagent import documents
from generalagent.common.fileio import read_text
from generalagent.common.ignore import Ignores
from generalagent.errors import AgentError
from generalagent.frontend.attachments import attachments
from generalagent.settings import LocalEnv, Settings
from generalagent.tasks.export import export
from generalagent.tasks.project import Project
from generalagent.tasks.python.modules import Modules
from tests.support import act, make_agent, turn
from tests.support.project import copy_shop
from tests.support.web import pdf

PROBE = """
import fcntl, sys
try:
    fcntl.lockf(open(sys.argv[1], "r+b"), fcntl.LOCK_EX | fcntl.LOCK_NB)
except (BlockingIOError, PermissionError):
    print("locked")
"""


def is_locked(path):
    return subprocess.check_output([sys.executable, "-IS", "-c", PROBE, path], text=True) == "locked\n"


@pytest.fixture
def lock(project):
    with ExitStack() as stack:

        def hold(name, content=None):
            path = project / name
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            fcntl.lockf(stack.enter_context(path.open("r+b")), fcntl.LOCK_EX)
            return path

        yield hold


@pytest.fixture
def unwatched():
    with closing(make_agent(watch_files=False, approve=lambda action: True)) as agent:
        yield agent


def test_the_probe_sees_a_lock_lost_to_a_plain_read(lock):
    path = lock("a.txt", b"one\n")
    path.read_bytes()
    assert not is_locked(path)


READERS = {
    "a.txt": read_text,
    "attached.txt": lambda path: attachments(f"@{path.name}", path.parent, print),
    ".gitignore": lambda path: Ignores().within(str(path.parent)),
    ".env": lambda path: LocalEnv.find().ours(),
    "named.env": lambda path: Settings.load(env_file=path),
    "a.html": lambda path: list(documents.from_file(path).pieces),
}


@pytest.mark.parametrize("name", READERS)
def test_a_reader_keeps_the_lock(lock, name):
    path = lock(name, b"A=one\n")
    READERS[name](path)
    assert is_locked(path)


@pytest.mark.parametrize("name", ["a.pdf", "big.txt"])
def test_a_packed_or_streamed_document_keeps_the_lock(lock, name):
    path = lock(name, pdf("Words.") if name == "a.pdf" else (b"word " * 200 + b"\n") * 5000)
    list(documents.from_file(path).pieces)
    assert is_locked(path)


@pytest.mark.parametrize("verb", ["read", "write", "append", "edit", "delete"])
def test_a_file_block_and_its_preview_keep_the_lock(lock, unwatched, project, verb):
    path = lock("twin.txt", b"one\n")
    os.link(path, project / "a.txt")
    act(unwatched, f"```file {verb} a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE\n```")
    assert is_locked(path)


def test_agents_md_keeps_the_lock(lock, unwatched):
    path = lock("AGENTS.md", b"Be brief.\n")
    turn(unwatched, "ok")
    assert is_locked(path)


@pytest.mark.parametrize("name", ["app.db", "app.db-shm"])
def test_indexing_a_folder_keeps_the_locks_of_a_database(unwatched, project, name):
    with closing(sqlite3.connect("app.db")) as database:
        database.executescript("pragma journal_mode=wal; create table t(a);")
        os.link("app.db", "notes.md")
        turn(unwatched, text="```read\n.\n```")
        assert is_locked(project / name)


def test_attaching_a_link_to_a_database_keeps_its_lock(project):
    with closing(sqlite3.connect("app.db")) as database:
        database.executescript("pragma journal_mode=wal; create table t(a);")
        Path("notes.md").symlink_to("app.db")
        with suppress(AgentError):
            attachments("@notes.md", project, print)
        assert is_locked(project / "app.db")


@pytest.mark.parametrize("pattern", ["generalagent.toml", "functions/*.py", "code/*.py", "data/*.*"])
def test_an_export_keeps_the_lock(lock, project, tmp_path, pattern):
    copy_shop()
    path = lock(min(project.glob(pattern)))
    export(Project(project), tmp_path / "export", Settings())
    assert is_locked(path)


def test_a_projects_options_keep_the_lock(lock, project):
    path = lock("generalagent.toml", b"repairs = 1\n")
    assert Project(project).options.repairs == 1
    assert is_locked(path)


def test_making_a_project_keeps_the_lock_on_its_gitignore(lock, project):
    path = lock(".gitignore", b"mine")
    Project.create(project)
    assert is_locked(path)
    assert path.read_text().startswith("mine\n.env\n")


@pytest.mark.parametrize("name", ["METADATA", "RECORD"])
def test_listing_a_projects_packages_keeps_the_lock(lock, project, name):
    packages = project / ".venv/lib/python3/site-packages"
    record = packages / "fruit_tree-1.0.dist-info"
    lock(record / "METADATA", b"Name: fruit-tree\nVersion: 1.0\n")
    lock(record / "RECORD", b"quince.py,,\n")
    (packages / "quince.py").touch()
    (project / "requirements.txt").write_text("fruit-tree\n")
    assert Modules(Project(project)).import_names() == {"quince"}
    assert is_locked(record / name)
