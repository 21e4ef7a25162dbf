"""The example project, through the commands."""

import json
import sys
from configparser import ConfigParser
from pathlib import Path
from types import SimpleNamespace

import pytest

from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.export import export
from generalagent.tasks.javascript.syntax import grammar
from generalagent.tasks.project import Project
from tests.support import REPOSITORY, command, python
from tests.support.confined import needs_sandbox
from tests.support.javascript import javascript, needs_node
from tests.support.project import EVENTS, events_in, serving, task
from tests.support.server import Say
from tests.support.terminal import Terminal

LATE = """/**
 * Work out one fine.
 * @param {Date} due
 */
export async function run(due) {
  (await import("node:fs")).writeFileSync("note.txt", "Sorry");
  return fineFor(due, new Date("2026-10-15"));
}"""
COUNT = javascript("export async function run() { return (await loadLoans()).length }")


@pytest.fixture(scope="class")
def life(class_library, class_model):
    """A task is compiled with one repair, run, migrated, exported, and served from the export."""
    seen = SimpleNamespace(target=class_library.parent / "out")
    project = Project(class_library)
    project.describe("late", "Work out the fine for a book")
    class_model.say(javascript(LATE.replace("fineFor", "fine")), javascript(LATE))
    seen.compiled = task("compile", "late").stderr
    seen.prompt = json.dumps(class_model.requests[0])
    seen.result = task("run", "late", "2026-10-14").stdout

    file = Path("functions/loans.js")
    file.write_text(file.read_text().replace("* 20", "* 25"))
    project.keep("fines")
    seen.stale = project.stale_names()
    class_model.say(javascript(LATE.replace("15", "16")))
    task("migrate")
    seen.replaced = project.replaced.find("late", None).text

    Path("node_modules").mkdir()
    command("export", seen.target)
    class_model.say(Say(calls=[("popular", {"top": 1})]), "That one.")
    with serving(program=[sys.executable, seen.target / "main.py", "--http"]) as client:
        seen.served = client.post("/run_task/late", json={"args": ["2026-10-14"]}).json()
        seen.refused = client.post("/run_task/late", json={"args": ["soon"]})
        seen.events = events_in(client.post("/run_task/fines", json={"args": {"day": "2026-10-01"}}, headers=EVENTS))
        client.post("/completions", json={"messages": [{"role": "user", "content": "Which is the favourite?"}]})
    seen.told = class_model.last
    return seen


@needs_node
@pytest.mark.xdist_group("tasks-javascript-life")
class TestATasksLife:
    def test_the_model_sees_the_headers(self, life):
        assert "function fineFor(due, day)" in life.prompt

    def test_the_model_sees_no_bodies(self, life):
        assert "daysLate" not in life.prompt

    def test_the_model_sees_examples(self, life):
        assert "booksOut" in life.prompt

    def test_a_fault_goes_back_for_repair(self, life):
        assert "fine is not defined" in life.compiled

    def test_it_runs(self, life):
        assert life.result == "20\n"

    def test_it_goes_stale_with_its_function(self, life):
        assert life.stale == ["late"]

    def test_migrating_keeps_the_old_code(self, life):
        assert LATE in life.replaced

    def test_the_export_serves_the_migrated_code(self, life):
        assert life.served["result"] == 50

    def test_a_written_file_comes_back(self, life):
        assert life.served["files"] == [{"name": "note.txt", "size": 5, "text": "Sorry"}]

    def test_a_wrong_argument_is_the_callers_fault(self, life):
        assert life.refused.status_code == 400

    def test_progress_is_streamed(self, life):
        assert '{"booksOut": 5}' in json.dumps(life.events[0])

    def test_a_served_chat_has_the_tasks(self, life):
        assert "Middlemarch" in life.told

    def test_the_export_brings_node_along(self, life):
        assert "COPY --from=node /usr/local/bin/node" in (life.target / "Dockerfile").read_text()

    def test_the_export_has_a_manifest_and_a_lock(self, life):
        assert sorted(path.name for path in life.target.glob("package*")) == ["package-lock.json", "package.json"]

    def test_the_export_has_no_installed_packages(self, life):
        assert not (life.target / "node_modules").exists()


def test_an_export_requires_the_parser(library, tmp_path, monkeypatch):
    config = ConfigParser()
    config.read(REPOSITORY / "setup.cfg")
    declared = [f'{line}; extra == "javascript"' for line in config["options.extras_require"]["javascript"].split()]
    monkeypatch.setattr("importlib.metadata.requires", lambda name: declared)
    export(library, tmp_path / "out", Settings())
    assert "tree-sitter-javascript" in (tmp_path / "out/requirements.txt").read_text()


@needs_node
def test_a_chat_calls_functions_and_saves_a_task(library, server):
    server.say(python("len(loadLoans()) * 100"), "Eight.", COUNT)
    with Terminal("-y") as terminal:
        terminal.reply_to("Count them")
        told = server.last
        terminal.say("/save count").wait("Saved as code/count.js")
    assert "800" in told


@needs_node
@needs_sandbox
def test_adhoc_code_is_confined(library, server):
    server.default = javascript(
        "import fs from 'node:fs';\nexport async function run() {\n"
        f"  try {{ fs.writeFileSync('{Path.home()}/x', '') }} catch (error) {{\n"
        "    return [error.code, (await loadLoans()).length] } }"
    )
    assert task("adhoc", "--sandbox", "escape").stdout == '["EROFS", 8]\n'


def test_init_makes_a_javascript_project(project):
    command("init", ".", "--runtime", "javascript")
    assert Project(project).language.name == "javascript"


def test_init_again_keeps_the_runtime(library):
    assert Project.create(library.folder).language.name == "javascript"


def test_init_does_not_change_the_runtime(shop):
    with pytest.raises(ProjectError, match="is a python project"):
        Project.create(shop, "javascript")


def test_an_unknown_runtime_is_refused(project):
    Path("generalagent.toml").write_text('runtime = "ruby"')
    with pytest.raises(ProjectError, match="runtime must be python or javascript, not 'ruby'"):
        Project(project)


def test_a_missing_extra_is_named(project, monkeypatch):
    grammar.cache_clear()
    monkeypatch.setitem(sys.modules, "tree_sitter_javascript", None)
    with pytest.raises(ProjectError, match=r"pip install '\.\[javascript\]'"):
        Project.create(project, "javascript")
