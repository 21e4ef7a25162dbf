"""Tab after an `@`."""

import asyncio
import threading

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from generalagent.frontend.attachments import attachments
from generalagent.terminal import file_search
from generalagent.terminal.completing import Completions

RECIPES = "home/old\\ books/Recipes\\ 2.md"


@pytest.fixture(autouse=True)
def files(project):
    names = ["home/old books/Recipes 2.md", "src/tokens.py", "src/lib/plum_tart.py", ".github/ci.yml"]
    names += ["build/recipes.md", "src/recipes.log", "env/pyvenv.cfg", "env/recipes.py", "node_modules/recipes.js"]
    names += ["shots/at 10\u202fAM.txt", "shots/bad\x1b[2J.txt"]
    for name in names:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("plums")
    (project / ".gitignore").write_text("build/\n")
    (project / "src/.gitignore").write_text("*.log\n")
    (project / "src/loop").symlink_to(project)


def completed(text, project, cwd=""):
    completer = Completions(dict, lambda: project / cwd, lambda: project)
    found = completer.get_completions(Document(text), CompleteEvent())
    return [text[: len(text) + each.start_position] + each.text for each in found]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("@recipes", f"@{RECIPES}"),
        ("请总结@recipes", f"请总结@{RECIPES}"),
        ("(@recipes\\ 2", f"(@{RECIPES}"),
        ('@"recipes 2', '@"home/old books/Recipes 2.md"'),
        ("@home/old\\ books/", f"@{RECIPES}"),
        ("@tokens", "@src/tokens.py"),
        ("@tart", "@src/lib/plum_tart.py"),
        ("@lib/plum", "@src/lib/plum_tart.py"),
        ("@plmtrt", "@src/lib/plum_tart.py"),
        ("@ci.y", "@.github/ci.yml"),
        ("@lib", "@src/lib/"),
        ("@build/rec", "@build/recipes.md"),
        ("!cat src/to", "!cat src/tokens.py"),
    ],
)
def test_one_file_is_offered(project, typed, expected):
    assert completed(typed, project) == [expected]


@pytest.mark.parametrize("typed", ["recipes", "bob@recipes", "@bad", "@zzz"])
def test_nothing_is_offered(project, typed):
    assert completed(typed, project) == []


def test_each_name_with_that_word_is_offered(project):
    (project / "src/my_recipes.txt").touch()
    (project / "src/norecipes.txt").touch()
    assert completed("@recipes", project) == [f"@{RECIPES}", "@src/my_recipes.txt"]


def test_a_path_starts_from_the_working_directory(project):
    assert completed("@recipes", project, cwd="shots") == [f"@../{RECIPES}"]


def test_a_name_with_an_unusual_space_can_be_attached(project):
    [text] = completed("@at\\ 10", project)
    assert list(attachments(text, project, print)) == ["shots/at 10\u202fAM.txt"]


def test_the_loop_goes_on_during_a_search(project, monkeypatch):
    loop_ran = threading.Event()
    monkeypatch.setattr(file_search, "search", lambda *arguments: ["found"] if loop_ran.wait(5) else [])

    async def complete():
        asyncio.get_running_loop().call_soon(loop_ran.set)
        completer = Completions(dict, lambda: project, lambda: project)
        return [each.text async for each in completer.get_completions_async(Document("@x"), CompleteEvent())]

    assert asyncio.run(complete()) == ["found"]


def test_the_chat_attaches_what_tab_found_after_a_resize(chat):
    chat.ready().resize(60).keys("请总结@recipes\t").wait(r"2\.md").keys("，谢谢\r")
    assert chat.wait("Fine").ready().text.count("Attached home/old books/Recipes 2.md.") == 1
