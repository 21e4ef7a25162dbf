import os
import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from tests.support import COMMAND, REPOSITORY, python
from tests.support.project import copy_shop

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


class Sample(NamedTuple):
    page: str
    code: str


def samples(tag):
    found = []
    for page in PAGES:
        blocks = re.findall(rf"(?ms)^```{tag}\n(.*?)^```$", page.read_text())
        found += [Sample(page.name, code) for code in blocks]
    return found


def last_shell_sample(page):
    return [sample.code for sample in samples("sh") if sample.page == page][-1]


def run(*command):
    env = os.environ | {"AUTO_RUN": "y", "PATH": f"{os.path.dirname(COMMAND[0])}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, input="", capture_output=True, text=True, env=env, start_new_session=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("sample", samples("python"), ids=lambda sample: sample.page)
def test_a_python_sample_runs(server, sample):
    server.say("<note>ripe</note>" if "<note>" in sample.code else "Victoria.")
    server.default = "Victoria."
    assert "Victoria." in run(sys.executable, "-c", sample.code)


def test_the_shell_sample_for_scripts_runs(server, project):
    subprocess.run(["git", "init", "-q"], check=True)
    (project / "mine.py").write_text(
        "from generalagent.interpreter import Interpreter\nclass Sql(Interpreter): ...\ndef late(): ..."
    )
    server.default = "A message."
    run("bash", "-ec", last_shell_sample("terminal.md"))
    assert (project / "message.txt").read_text() == "A message.\n"


def test_the_shell_sample_for_tasks_runs(server, project):
    copy_shop("shop")
    for path in project.glob("shop/*/revenue.*"):
        path.unlink()
    server.say(python("def run(month: str):\n    return [month, len(load_orders())]"))
    assert run("bash", "-ec", last_shell_sample("tasks.md")).endswith('["2026-09", 40]\n')


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in anchors(target)
