import os
import re
import subprocess
import sys

import pytest

from tests.support import COMMAND, REPOSITORY, python
from tests.support.project import copy_shop

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def samples(tag):
    return [
        (page.name, code) for page in PAGES for code in re.findall(rf"(?ms)^```{tag}\n(.*?)^```$", page.read_text())
    ]


def run(*command):
    env = os.environ | {"AUTO_RUN": "y", "PATH": f"{os.path.dirname(COMMAND[0])}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, input="", capture_output=True, text=True, env=env, start_new_session=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.mark.parametrize("code", [code for _, code in samples("python")], ids=[name for name, _ in samples("python")])
def test_a_python_sample_runs(server, code):
    server.say("<note>ripe</note>" if "<note>" in code else "Victoria.")
    server.default = "Victoria."
    assert "Victoria." in run(sys.executable, "-c", code)


def test_the_shell_samples_for_scripts_and_tasks_run(server, project):
    shell = dict(samples("sh"))
    subprocess.run(["git", "init", "-q"], check=True)
    (project / "mine.py").write_text(
        "from generalagent.interpreter import Interpreter\nclass Sql(Interpreter): ...\ndef late(): ..."
    )
    server.default = "A message."
    run("bash", "-ec", shell["terminal.md"])
    assert (project / "message.txt").read_text() == "A message.\n"
    copy_shop("shop")
    for path in project.glob("shop/*/revenue.*"):
        path.unlink()
    server.say(python("def run(month: str):\n    return [month, len(load_orders())]"))
    assert run("bash", "-ec", shell["tasks.md"]).endswith('["2026-09", 40]\n')


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
