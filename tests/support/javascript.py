"""A copy of the JavaScript example project, and ways to run its code with real Node."""

import asyncio
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from generalagent.settings import Settings
from generalagent.tasks.project import Project
from generalagent.tasks.runner import Runner
from tests.support import REPOSITORY

needs_node = pytest.mark.skipif(
    not (os.environ.get("NODE_REQUIRED") or shutil.which("node")), reason="there is no Node"
)


def javascript(code):
    return f"```javascript\n{code}\n```"


def copy_library(folder="."):
    ignore = shutil.ignore_patterns("logs", "node_modules", ".env")
    shutil.copytree(REPOSITORY / "examples/library", folder, dirs_exist_ok=True, ignore=ignore)


@pytest.fixture
def library(project):
    copy_library()
    return Project(project)


@pytest.fixture(scope="class")
def class_library(class_project):
    copy_library()
    return class_project


def run_source(source, *words, reports=None, stored=True, settings=None, **options):
    """Run code as the task `t` of the project in this folder, and give its result."""
    project = Project(Path.cwd())
    if stored:
        Path("code/t.js").write_text(source)
    code = project.language.code(source)
    arguments = code.parameters.from_words(words)
    seen = [] if reports is None else reports
    with closing(Runner(project, settings or Settings())) as runner:
        run = runner.run("t", code, arguments, lambda *report: seen.append(report), cwd=Path.cwd(), **options)
        return asyncio.run(run)


def run_body(body, **options):
    return run_source(f"import fs from 'node:fs';\nexport async function run() {{\n{body}\n}}", **options)
