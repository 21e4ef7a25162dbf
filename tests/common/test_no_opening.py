"""Whatever the reader, the host opens no file that is in the project."""

import json
import os
import subprocess
import sys

import docx
import pytest

from tests.support import REPOSITORY
from tests.support.project import copy_shop, write_task
from tests.support.web import pdf

HOST = """
import asyncio, json, os, sys
from pathlib import Path

project = Path.cwd()
opened = []

def note(event, arguments):
    if event in ("open", "sqlite3.connect") and not isinstance(arguments[0], int):
        path = Path(os.path.realpath(os.fsdecode(arguments[0])))
        if path.is_relative_to(project) and path.is_file():
            opened.append(str(path.relative_to(project)))

sys.addaudithook(note)
{work}
print(json.dumps(dict(opened=opened, results=results)))
"""

CHAT = r"""
from generalagent.settings import LocalEnv, Settings
from generalagent.frontend.attachments import attachments
from tests.support import act, make_agent, sent, turn

LocalEnv.find().accept()
Settings.load()
agent = make_agent(project.parent / "workspace", watch_files=False, approve=lambda action: True)
results = list(attachments("@a.txt @c.pdf @sub", project, lambda text: None).values())
results.append(turn(agent, text="```read\n.\n```").text)
results.append(act(agent, "```retrieve\nmedlar\n```"))
for block in ("search\nquince", "search a.txt\nquince", "list", "read c.pdf"):
    results.append(act(agent, f"```file {block}\n```"))
edit = "<<<<<<< SEARCH\ntwo\n=======\nthree\n>>>>>>> REPLACE\n"
for name in ("a.txt", "linked.txt"):
    for verb, body in [("read", ""), ("write", "one\n"), ("append", "two\n"), ("edit", edit), ("delete", "")]:
        results.append(act(agent, f"```file {verb} {name}\n{body}```"))
results.append(sent(agent))
agent.close()
"""

TASKS = """
from contextlib import closing
from generalagent.settings import Settings
from generalagent.tasks.export import export
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Runner

shop = Project.create(project)
with closing(Runner(shop, Settings())) as runner:
    results = [asyncio.run(runner.run("one", shop.runnable("one"), {}, lambda *event: None, cwd=project))]
export(shop, project.parent / "export", Settings())
"""


def run_host(work):
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    return json.loads(subprocess.check_output([sys.executable, "-c", HOST.format(work=work)], env=environment))


@pytest.fixture
def filled(project):
    for folder in ("sub", ".git/info"):
        (project / folder).mkdir(parents=True)
    for name in ("a.txt", "linked.txt", "b.csv", "sub/page.html", ".gitignore", "sub/.gitignore", ".git/info/exclude"):
        (project / name).write_text("quince\n")
    os.link(project / "linked.txt", project / "twin.txt")
    (project / "big.txt").write_text((" " * 999 + "\n") * 4100 + "end\n")
    (project / "c.pdf").write_bytes(pdf("The medlar is brown."))
    docx.Document().save(project / "d.docx")
    (project / "AGENTS.md").write_text("Always rhyme.\n")
    (project / ".env").write_text("OTHER=1\n")


def test_the_hook_sees_a_plain_read(filled):
    assert run_host("results = Path('a.txt').read_text()")["opened"] == ["a.txt"]


def test_a_chat_opens_no_file_of_the_project(filled):
    report = run_host(CHAT)
    assert report["opened"] == []
    results = "\n".join(report["results"])
    for sign_of_work in ("[attached: c.pdf]", "Indexed 8 documents", "Changed linked.txt", "Always rhyme."):
        assert sign_of_work in results
    assert "Cannot " not in results


def test_tasks_open_no_file_of_the_project(project):
    copy_shop()
    write_task("one", "def run():\n    return 1\n")
    (project / "logs").mkdir()
    assert run_host(TASKS) == {"opened": [], "results": [1]}
